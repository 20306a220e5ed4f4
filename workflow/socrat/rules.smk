"""SOCRAT's data, models and experiments."""

from workflow.socrat import plan as socrat_plan

socrat = socrat_plan.jobs_of(catalogue)
SEQUENCES = f"{OUT}/work/sequences/{{dataset}}"
SEQUENCE_MODEL = f"{OUT}/work/sequence_models/{{model}}"
# These are only downloaded, or else are tiny and trained on the CPU.
CPU_MODELS = ("t5_translator", "masked_lm")
T5_GB = gpu_memory.gb_for(catalogue, gpu_memory.INFERENCE, "t5")
FUNCTIONS = {
    "align": "aligning.align",
    "bias": "probing.bias",
    "sampling": "probing.sampling",
    "gender": "probing.gender",
    "examples": "examples.examples",
    "samples": "examples.samples",
}


rule sequence_data:
    input:
        files=lambda wildcards: socrat_plan.sequence_files(settings, wildcards.dataset),
    output:
        data=directory(SEQUENCES),
        record=record("sequences-{dataset}"),
    log:
        log_file("sequences-{dataset}"),
    priority: 9
    resources:
        **LIGHT,
    params:
        job("socrat.corpora.store_sequences", socrat.data_settings),
    run:
        run_job(locals())


rule sequence_model:
    input:
        unpack(lambda w: {"data": SEQUENCES.format(dataset=data)} if (data := socrat.training_data(w.model)) else {}),
    output:
        model=directory(SEQUENCE_MODEL),
        record=record("model-{model}"),
    log:
        log_file("model-{model}"),
    wildcard_constraints:
        model=one_of(socrat.models.keys() - CPU_MODELS),
    priority: 3
    threads: THREADS
    resources:
        **heavy(),
    params:
        job("socrat.training.store_model", lambda model: socrat.models[model]),
    run:
        run_job(locals())


use rule sequence_model as cpu_sequence_model with:
    wildcard_constraints:
        model=one_of(CPU_MODELS),
    resources:
        **heavy(gpu_gb=lambda _: 0),


rule socrat_experiment:
    input:
        unpack(lambda w: {key: SEQUENCES.format(dataset=name) for key, name in socrat.experiment(**w)["datasets"].items()}),
        unpack(lambda w: {key: SEQUENCE_MODEL.format(model=name) for key, name in socrat.experiment(**w)["models"].items()}),
    output:
        record=record("{experiment}-{model}-{perturber}"),
    log:
        log_file("{experiment}-{model}-{perturber}"),
    wildcard_constraints:
        experiment=one_of(FUNCTIONS),
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda w: T5_GB if w.model == "t5_translator" else gpu_memory.SMALL),
    params:
        lambda w: job(f"socrat.{FUNCTIONS[w['experiment']]}", socrat.experiment)(w),
    run:
        run_job(locals())


rule short_baseline:
    input:
        data=DATA.format(dataset=settings.sentiment_data),
        classifier=CLASSIFIER.format(dataset=settings.sentiment_data, model="bert"),
        masked_lm=SEQUENCE_MODEL.format(model="masked_lm"),
        rationales=RATIONALES.format(marker="human"),
    output:
        record=record("words-{method}"),
    log:
        log_file("words-{method}"),
    priority: 1
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda _: gpu_memory.gb_for(catalogue, gpu_memory.INFERENCE, "bert")),
    params:
        job(
            "socrat.reviews.of_black_box",
            lambda method: {
                "method": method,
                **settings.socrat.words.dump(),
                **catalogue.classifier_settings(settings.sentiment_data, "bert"),
            },
        ),
    run:
        run_job(locals())

"""The stage `socrat`: its data, models and experiments."""

# These are only downloaded, or else are tiny and trained on the CPU.
CPU_MODELS = ("t5_translator", "masked_lm")


rule sequence_data:
    input:
        files=lambda wildcards: locations.sequence_files(settings, wildcards.name),
        code=sources("sequence_data"),
    output:
        data=directory(SEQUENCES),
        record=record("sequences-{name}"),
    log:
        log_file("sequences-{name}"),
    priority: 9
    resources:
        **LIGHT,
    params:
        sequence_settings,
    run:
        run_script("sequence_data", locals())


rule sequence_model:
    input:
        unpack(training_sequences),
        code=sources("sequence_model"),
    output:
        model=directory(SEQUENCE_MODEL),
        record=record("model-{name}"),
    log:
        log_file("model-{name}"),
    wildcard_constraints:
        name=one_of(name for name in plan.sequence_models if name not in CPU_MODELS),
    priority: 3
    threads: THREADS
    resources:
        **heavy(),
    params:
        lambda wildcards: plan.sequence_models[wildcards.name],
    run:
        run_script("sequence_model", locals())


use rule sequence_model as cpu_sequence_model with:
    wildcard_constraints:
        name=one_of(CPU_MODELS),
    resources:
        **heavy(gpu_gb=lambda _: 0),


rule socrat_experiment:
    input:
        unpack(black_box_inputs),
    output:
        record=RECORD,
    log:
        LOG,
    wildcard_constraints:
        job=one_of(plan.black_box_jobs),
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda w: gpu_memory.black_box(settings, plan.black_box_jobs[w.job])),
    params:
        lambda wildcards: plan.black_box_jobs[wildcards.job],
    run:
        run_script(params[0]["script"], locals())


rule short_baseline:
    input:
        unpack(lambda _: classifier_inputs(settings.sentiment_data, "bert", "short_baseline")),
        masked_lm=SEQUENCE_MODEL.format(name="masked_lm"),
        study=STUDY.format(study="human"),
    output:
        record=record("words-{method}"),
    log:
        log_file("words-{method}"),
    priority: 1
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda _: gpu_memory.inference(settings, "bert")),
    params:
        lambda wildcards: {
            "method": wildcards.method,
            **settings.socrat.words.dump(),
            **catalogue.classifier_settings(settings.sentiment_data, "bert"),
        },
    run:
        run_script("short_baseline", locals())

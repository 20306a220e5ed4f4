"""From a data set to a classifier, its activations, the concepts fitted there and their measures."""

from workflow.concepts.plan import RUNS

FIT = f"{OUT}/work/fits/{RUNS}"


rule train:
    input:
        data=DATA,
    output:
        classifier=directory(CLASSIFIER),
        record=record("train-{dataset}-{model}"),
    log:
        log_file("train-{dataset}-{model}"),
    # Slow rules start early, so that the run does not end with one core working alone.
    priority: 3
    threads: THREADS
    resources:
        **heavy(training_memory_mb, lambda w: gpu_memory.gb_for(catalogue, gpu_memory.TRAINING, w.model)),
    params:
        job("classifiers.job.train_classifier", catalogue.classifier_settings),
    run:
        run_job(locals())


rule activations:
    input:
        data=DATA,
        classifier=CLASSIFIER,
    output:
        activations=directory(ACTIVATIONS),
        record=record("activations-{dataset}-{model}-{layer}"),
    log:
        log_file("activations-{dataset}-{model}-{layer}"),
    priority: 2
    threads: THREADS
    resources:
        **heavy(gpu_gb=gpu_gb(gpu_memory.INFERENCE)),
    params:
        job("concepts.activations.store_activations", concepts.activation_settings),
    run:
        run_job(locals())


rule fit:
    input:
        data=DATA,
        classifier=CLASSIFIER,
        activations=ACTIVATIONS,
    output:
        fit=directory(FIT),
        record=record(f"fit-{RUNS}"),
    log:
        log_file(f"fit-{RUNS}"),
    wildcard_constraints:
        experiment=r"\w+",
    priority: 1
    threads: THREADS
    resources:
        **heavy(gpu_gb=gpu_gb(gpu_memory.TOKEN_FIT)),
    params:
        job("concepts.fitting.fit_runs", concepts.fit_settings),
    run:
        run_job(locals())


rule evaluate:
    input:
        unpack(evaluation_inputs),
        data=DATA,
        classifier=CLASSIFIER,
        activations=ACTIVATIONS,
    output:
        estimates=f"{OUT}/work/estimates/{{step}}-{RUNS}.safetensors",
        record=record(f"{{step}}-{RUNS}"),
    log:
        log_file(f"{{step}}-{RUNS}"),
    wildcard_constraints:
        step=one_of({name.partition("-")[0] for name in concepts.evaluations}),
        experiment=r"\w+",
    threads: THREADS
    resources:
        **heavy(gpu_gb=gpu_gb(gpu_memory.TOKEN_EVALUATION)),
    params:
        job("evaluation.job.evaluate_runs", concepts.evaluation_settings),
    run:
        run_job(locals())


rule coherence:
    input:
        data=DATA.format(dataset=settings.topic_data),
        keywords=lambda wildcards: sorted({*map(record, keywords_of(**wildcards).values())}),
    output:
        record=record("coherence-{experiment}-seed{seeds}"),
    log:
        log_file("coherence-{experiment}-seed{seeds}"),
    resources:
        **LIGHT,
    params:
        job(
            "evaluation.coherence.score_keywords",
            lambda **wildcards: {
                "runs": list(keywords_of(**wildcards)),
                "texts": settings.explanations.coherence_texts,
                "seed": settings.seed,
            },
        ),
    run:
        run_job(locals())

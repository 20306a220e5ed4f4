"""Training the classifiers, running φ, and measuring what known factors do to them."""


rule train:
    input:
        data=DATA,
        code=lambda wildcards: sources("train", catalogue.classifier(**wildcards).class_path),
    output:
        classifier=directory(CLASSIFIER),
        record=record("train-{dataset}-{model}"),
    log:
        log_file("train-{dataset}-{model}"),
    wildcard_constraints:
        dataset=one_of(catalogue.datasets),
        model=one_of(settings.models),
    # Slow rules start early, so that the run does not end with one core working alone.
    priority: 3
    threads: THREADS
    resources:
        **heavy(training_memory_mb, lambda w: gpu_memory.training(settings, w.model)),
    params:
        lambda wildcards: catalogue.classifier_settings(**wildcards),
    run:
        run_script("train", locals())


rule activations:
    input:
        unpack(activation_inputs),
    output:
        activations=directory(ACTIVATIONS),
        record=record("activations-{job}"),
    log:
        log_file("activations-{job}"),
    wildcard_constraints:
        job=one_of(name.removeprefix("activations-") for name in plan.activations),
    priority: 2
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda w: gpu_memory.inference(settings, first_run_of(w.job).model)),
    params:
        activation_settings,
    run:
        run_script("activations", locals())


rule true_effects:
    input:
        only_classifier_inputs("true_effects"),
    output:
        record=record("truth-{dataset}"),
    log:
        log_file("truth-{dataset}"),
    priority: 2
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda w: gpu_memory.inference(settings, first_run_on(w.dataset).model)),
    params:
        lambda w: catalogue.classifier_settings(w.dataset, first_run_on(w.dataset).model),
    run:
        run_script("true_effects", locals())


rule edited_activations:
    input:
        only_classifier_inputs("edited_activations"),
    output:
        activations=directory(EDITED),
        record=record("edited-{dataset}"),
    log:
        log_file("edited-{dataset}"),
    priority: 2
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda w: gpu_memory.inference(settings, first_run_on(w.dataset).model)),
    params:
        only_classifier_settings,
    run:
        run_script("edited_activations", locals())

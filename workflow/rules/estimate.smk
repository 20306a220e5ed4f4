"""The target `estimate`."""

from workflow.estimating import jobs as estimating

TRIAL = f"{OUT}/work/trials/{{name}}.json"
TRIALS = estimating.classifier_trials(plan) | {
    "socrat": {
        "models": plan.sequence_models,
        "trained_on": {model: training_data(catalogue, model) for model in plan.sequence_models},
        "jobs": plan.black_box_jobs,
        "precision": "fp32",
    }
}


rule trial:
    input:
        unpack(trial_inputs),
    output:
        record=TRIAL,
    log:
        log_file("trial-{name}"),
    threads: THREADS
    resources:
        # Alone on its GPU, as other jobs there would add to its time.
        **heavy(3500, lambda _: WHOLE_GPU),
    params:
        lambda wildcards: TRIALS[wildcards.name] | {"scale": settings.scale},
    run:
        run_script("trial", locals())


rule estimate:
    """Try each kind of job briefly, and print the time, memory and disk that each target needs."""
    input:
        trials=expand(TRIAL, name=TRIALS),
    log:
        log_file("estimate"),
    localrule: True
    params:
        {
            "targets": estimating.targets(plan, _ALONE),
            "cores": machine.cores(),
            "csv": f"{OUT}/estimate.csv",
            "text": f"{OUT}/estimate.txt",
        },
    run:
        run_estimate(locals())

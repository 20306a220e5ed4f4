"""The target `estimate`."""

from workflow.estimate.targets import jobs_by_target, trial_settings

TRIALS = trial_settings(plan)
TRIAL = f"{OUT}/work/trials/{{dataset}}-{{model}}.json"


rule trial:
    input:
        data=DATA,
    output:
        record=TRIAL,
    log:
        log_file("trial-{dataset}-{model}"),
    threads: THREADS
    resources:
        # Alone on its GPU, as other jobs there would add to its time.
        **heavy(3500, lambda _: WHOLE_GPU),
    params:
        job("estimate.trial.time_classifier", lambda dataset, model: TRIALS[dataset, model]),
    run:
        run_job(locals())


rule estimate:
    """Time each classifier briefly, and print the time, memory and disk that each target needs."""
    input:
        trials=[TRIAL.format(dataset=dataset, model=model) for dataset, model in TRIALS],
        datasets=[record(f"data-{name}") for name in catalogue.datasets],
    log:
        log_file("estimate"),
    localrule: True
    params:
        job("estimate.scaling.estimate", estimate_settings),
    run:
        run_job(locals())
        print(Path(OUT, "estimate.txt").read_text(encoding="utf-8"), flush=True)

"""The target `estimate`."""

from workflow.estimate.targets import jobs_by_target, trial_settings

TRIALS = trial_settings(plan)
TRIAL = f"{OUT}/work/trials/{{dataset}}-{{model}}.json"


def estimate_settings():
    targets = jobs_by_target(plan, STAGES)
    return {
        "scale": settings.scale,
        "cores": machine.cores(),
        "targets": targets,
        "jobs": {name: parameter_of(name)["settings"] for name in set().union(*targets.values())},
        "folder": OUT,
    }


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
        print("\n" + Path(OUT, "estimate.txt").read_text(encoding="utf-8"), flush=True)
        # So that the next call measures anew. `temp()` would spare the inputs of a target.
        for trial in input.trials:
            Path(trial).unlink()

"""Classifiers with a planted flaw, and `explain`, `repair` and their baselines on each."""

from workflow.shortcuts.stage import TWEETS, task_settings

FLAWED = f"{OUT}/work/flawed/{{corpus}}-{{model}}-{{flaw}}"


rule shortcut_task:
    input:
        unpack(lambda wildcards: task_inputs(task_settings(settings, **wildcards))),
    output:
        task=directory(FLAWED),
        record=record("flawed-{corpus}-{model}-{flaw}"),
    log:
        log_file("flawed-{corpus}-{model}-{flaw}"),
    priority: 3
    threads: THREADS
    resources:
        **heavy(),
    params:
        job("tasks.building.build_task", partial(task_settings, settings)),
    run:
        run_job(locals())


rule shortcut_score:
    input:
        task=FLAWED,
        task_record=record("flawed-{corpus}-{model}-{flaw}"),
        sound=FLAWED.replace("{flaw}", "none"),
    output:
        record=record("shortcut-{corpus}-{model}-{flaw}-seed{seed}"),
    log:
        log_file("shortcut-{corpus}-{model}-{flaw}-seed{seed}"),
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda _: 0),
    params:
        job(
            "shortcuts.scoring.score_case",
            lambda flaw, seed, **_: {
                "flaw": flaw,
                "seed": int(seed),
                "development": settings.shortcuts.development,
                "precision": "fp32",
            },
        ),
    run:
        run_job(locals())


rule shortcut_identity:
    input:
        task=FLAWED.format(corpus=TWEETS, model="{model}", flaw="none"),
        task_record=record(f"flawed-{TWEETS}-{{model}}-none"),
        hatecheck=locations.hatecheck_file(settings),
    output:
        record=record("identity-{model}-seed{seed}"),
    log:
        log_file("identity-{model}-seed{seed}"),
    priority: 1
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda _: 0),
    params:
        job(
            "shortcuts.identity.score_identity",
            lambda seed, **_: {"seed": int(seed), "precision": "fp32"},
        ),
    run:
        run_job(locals())

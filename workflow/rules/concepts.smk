"""Fitting concepts, evaluating the fits, and pooling their seeds."""


rule fit:
    input:
        unpack(lambda wildcards: run_inputs(plan.fits[f"fit-{wildcards.job}"], "fit")),
    output:
        fit=directory(FIT),
        record=record("fit-{job}"),
    log:
        log_file("fit-{job}"),
    wildcard_constraints:
        job=one_of(name.removeprefix("fit-") for name in plan.fits),
    priority: 1
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda w: gpu_memory.fitting(catalogue, plan.fits[f"fit-{w.job}"])),
    params:
        lambda wildcards: run_settings(plan.fits[f"fit-{wildcards.job}"]),
    run:
        run_script("fit", locals())


rule evaluate:
    input:
        unpack(evaluation_inputs),
    output:
        estimates=ESTIMATES,
        record=RECORD,
    log:
        LOG,
    wildcard_constraints:
        job=one_of(plan.evaluations),
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda w: gpu_memory.evaluating(catalogue, plan.evaluations[w.job].runs.values())),
    params:
        evaluation_settings,
    run:
        run_script("evaluate", locals())


rule coherence:
    input:
        data=TOPIC_DATA,
        keywords=lambda wildcards: sorted({*map(record, plan.coherence[wildcards.job].values())}),
        code=sources("coherence"),
    output:
        record=RECORD,
    log:
        LOG,
    wildcard_constraints:
        job=one_of(plan.coherence),
    resources:
        **LIGHT,
    params:
        lambda wildcards: {
            "runs": list(plan.coherence[wildcards.job]),
            "texts": settings.explanations.coherence_texts,
            "seed": settings.seed,
        },
    run:
        run_script("coherence", locals())


rule intervals:
    input:
        unpack(interval_inputs),
        plan=record("plan_evidence"),
        datasets=[record(f"data-{name}") for name in settings.table1_datasets],
        shortcut=record(f"truth-{SHORTCUT}"),
        paper=PAPER_RESULTS,
        code=sources("intervals"),
    output:
        record=record("intervals"),
    log:
        log_file("intervals"),
    resources:
        **LIGHT,
    run:
        run_script("intervals", locals())

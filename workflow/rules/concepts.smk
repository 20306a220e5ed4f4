"""Fitting concepts, measuring them, and finding their words and patches."""

FITS = plan.jobs(plan.select())
DESCRIBED = plan.jobs(plan.select("main", "layers", "concept_count", dataset=plan.topic))
PICTURED = plan.jobs(plan.select("shapes"))
SWEPT = plan.select("layers", "concept_count")
EXPLANATIONS = settings["explanations"]
KEYWORD_LIMITS = {key: EXPLANATIONS[key] for key in ("concepts", "keyword_texts", "example_texts")}


def shapley_settings(runs):
    wanted = [name for name, method in settings["methods"].items() if method.get("shapley")]
    names = [run["name"] for run in runs if run["method"] in wanted]
    return {"runs": names, "rows": settings["shapley_rows"] if names else None}


rule fit:
    input:
        site_inputs(FITS, "fit", fitted=False),
    output:
        fit=directory(FIT),
        record=record("fit-{job}"),
    log:
        log_file("fit-{job}"),
    priority: 1
    threads: THREADS
    resources:
        **site_resources(FITS),
    params:
        site_settings(FITS),
    run:
        run_script("fit", locals())


rule measure:
    input:
        site_inputs(FITS, "measure"),
    output:
        record=record("measure-{job}"),
    log:
        log_file("measure-{job}"),
    threads: THREADS
    resources:
        **site_resources(FITS),
    params:
        site_settings(FITS, shapley=shapley_settings),
    run:
        run_script("measure", locals())


rule keywords:
    input:
        site_inputs(DESCRIBED, "keywords"),
    output:
        record=record("keywords-{job}"),
    log:
        log_file("keywords-{job}"),
    threads: THREADS
    resources:
        **site_resources(DESCRIBED),
    params:
        site_settings(DESCRIBED, limits=KEYWORD_LIMITS),
    run:
        run_script("keywords", locals())


rule patches:
    input:
        site_inputs(PICTURED, "patches"),
    output:
        record=record("patches-{job}"),
    log:
        log_file("patches-{job}"),
    threads: THREADS
    resources:
        **site_resources(PICTURED),
    params:
        site_settings(PICTURED, patches=EXPLANATIONS["patches"]),
    run:
        run_script("patches", locals())


rule coherence:
    input:
        data=DATA.format(dataset=plan.topic),
        keywords=[record(f"keywords-{job}") for job in plan.jobs(SWEPT)],
        code=sources("coherence"),
    output:
        record=record("coherence"),
    log:
        log_file("coherence"),
    resources:
        **LIGHT,
    params:
        lambda _: {
            "runs": [run["name"] for run in SWEPT],
            "texts": EXPLANATIONS["coherence_texts"],
            "seed": settings["seed"],
        },
    script:
        "../scripts/coherence.py"

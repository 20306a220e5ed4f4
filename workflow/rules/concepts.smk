"""Fitting concepts, measuring them, and finding their words and patches."""

PAPER_DESCRIBED = plan.jobs(plan.select("main", "layers", "concept_count", dataset=plan.topic))
EVIDENCE_SWEPT = evidence_plan.select("layers", method="causalconcept")
EVIDENCE_DESCRIBED = evidence_plan.jobs(
    [*EVIDENCE_SWEPT, *evidence_plan.select("shortcut", seed=settings["seed"])]
)
DESCRIBED = PAPER_DESCRIBED | EVIDENCE_DESCRIBED
PICTURED = plan.jobs(plan.select("shapes"))
# For each record of coherence, its runs and the plan that puts them into jobs.
SWEPT = {
    "coherence": (plan.select("layers", "concept_count"), plan),
    "coherence-seeds": (EVIDENCE_SWEPT, evidence_plan),
}
EXPLANATIONS = settings["explanations"]
KEYWORD_LIMITS = {key: EXPLANATIONS[key] for key in ("concepts", "keyword_texts", "example_texts")}


def shapley_settings(runs):
    wanted = [name for name, method in settings["methods"].items() if method.get("shapley")]
    names = [run["name"] for run in runs if run["method"] in wanted]
    return {"runs": names, "rows": settings["shapley_rows"] if names else None}


def swept_keywords(runs, stage):
    return [record(f"keywords-{job}") for job in stage.jobs(runs)]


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
        keywords=lambda wildcards: swept_keywords(*SWEPT[wildcards.name]),
        code=sources("coherence"),
    output:
        record=record("{name}"),
    log:
        log_file("{name}"),
    wildcard_constraints:
        name=one_of(SWEPT),
    resources:
        **LIGHT,
    params:
        lambda wildcards: {
            "runs": [run["name"] for run in SWEPT[wildcards.name][0]],
            "texts": EXPLANATIONS["coherence_texts"],
            "seed": settings["seed"],
        },
    run:
        run_script("coherence", locals())

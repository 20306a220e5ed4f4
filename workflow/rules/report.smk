"""Tables, figures and the page, from records alone; and publishing them."""

from workflow.report.names import FIGURES, FIGURE_FORMATS, TABLES, TABLE_FORMATS

RECORDS = [
    *(f"data-{name}" for name in plan.datasets),
    *dict.fromkeys(f"train-{site['dataset']}-{site['model']}" for site in plan.sites()),
    *(f"activations-{job}" for job in SITES),
    *(f"{stage}-{job}" for stage in ("fit", "measure") for job in FITS),
    *(f"keywords-{job}" for job in DESCRIBED),
    *(f"patches-{job}" for job in PICTURED),
    *(f"study-{study}" for study in STUDIES),
    *(f"match_{study}-{job}" for study, runs in STUDY_RUNS.items() for job in plan.jobs(runs)),
    "coherence",
]
REPORT_INPUTS = {
    "records": [record(name) for name in ("plan", *RECORDS)],
    "paper": f"{workflow.basedir}/config/paper_results.csv",
}


def plan_settings(_):
    return {
        # Paths on this machine are no part of a result.
        "settings": {
            key: value for key, value in settings.items() if key not in ("data_dir", "answers")
        },
        "plan": {
            "records": RECORDS,
            "datasets": plan.datasets,
            "runs": plan.runs,
            "experiments": plan.experiments,
            "studies": {
                study: {"dataset": STUDIES[study][0], "runs": [run["name"] for run in runs]}
                for study, runs in STUDY_RUNS.items()
            },
            "no_rationales": NO_RATIONALES,
        },
    }


rule record_plan:
    input:
        code=sources("record_plan"),
    output:
        record=record("plan"),
    log:
        log_file("plan"),
    localrule: True
    # First of all, so that `publish` can tell a run that has started again from a finished one.
    priority: 10
    params:
        plan_settings,
    script:
        "../scripts/record_plan.py"


rule tables:
    input:
        **REPORT_INPUTS,
        code=sources("tables"),
    output:
        expand(f"{OUT}/tables/{{name}}.{{format}}", name=TABLES, format=TABLE_FORMATS),
        measures=f"{OUT}/measures.csv",
    log:
        log_file("tables"),
    resources:
        **LIGHT,
    script:
        "../scripts/tables.py"


rule figures:
    input:
        **REPORT_INPUTS,
        code=sources("figures"),
    output:
        expand(f"{OUT}/figures/{{name}}.{{format}}", name=FIGURES, format=FIGURE_FORMATS),
    log:
        log_file("figures"),
    resources:
        **LIGHT,
    script:
        "../scripts/figures.py"


rule page:
    input:
        rules.tables.output,
        rules.figures.output,
        **REPORT_INPUTS,
        template=f"{workflow.basedir}/workflow/report/index.html.jinja",
        code=sources("page"),
    output:
        page=f"{OUT}/index.html",
    log:
        log_file("page"),
    resources:
        **LIGHT,
    script:
        "../scripts/page.py"


rule publish:
    """Copy a finished run's records, tables and figures to results/published/<scale>/."""
    input:
        # Alone it only copies, so it needs neither the data nor the settings of the run.
        [] if launch.only_publishing() else rules.page.output,
    log:
        log_file("publish"),
    localrule: True
    params:
        lambda _: {"scale": settings["scale"]},
    script:
        "../scripts/publish.py"

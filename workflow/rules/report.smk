"""Tables, figures and the page, from records alone; and publishing them."""

from workflow.report import names
from workflow.stages import STAGES


def preparation(stage, sites):
    return [
        *(f"data-{name}" for name in stage.datasets),
        *dict.fromkeys(f"train-{site['dataset']}-{site['model']}" for site in stage.sites()),
        *(f"activations-{job}" for job in sites),
    ]


RECORDS = [
    *preparation(plan, PAPER_SITES),
    *(f"{stage}-{job}" for stage in ("fit", "measure") for job in PAPER_FITS),
    *(f"keywords-{job}" for job in PAPER_DESCRIBED),
    *(f"patches-{job}" for job in PICTURED),
    *(f"study-{study}" for study in STUDIES),
    *(f"match_{study}-{job}" for study, runs in STUDY_RUNS.items() for job in plan.jobs(runs)),
    "coherence",
]
# None is among the paper's, so that publishing one stage cannot change the other.
EVIDENCE_RECORDS = [
    *(name for name in preparation(evidence_plan, SITES) if name not in RECORDS),
    *(f"truth-{dataset}" for dataset in WITH_FACTORS),
    *(f"edited-{dataset}" for dataset in WITH_EDITS),
    *(f"fit-{job}" for job in EVIDENCE_FITS),
    *(f"examine-{job}" for job in EXAMINED),
    *(f"keywords-{job}" for job in EVIDENCE_DESCRIBED),
    "coherence-seeds",
    "intervals",
]
SOCRAT_RECORDS = [
    *(f"sequences-{name}" for name in socrat_plan.data),
    *(f"model-{name}" for name in socrat_plan.models),
    *socrat_plan.jobs,
    *(f"short-{job}" for job in SHORT_JOBS),
    *(f"words-{method}" for method in WORD_BASELINES if SHORT_JOBS),
]


def planned(name, stage, records, **more):
    values = {"records": records, **{key: vars(stage)[key] for key in ("datasets", "runs")}}
    values |= {"experiments": stage.experiments, "no_rationales": NO_RATIONALES, **more}
    return {"settings": STAGES[name].settings(settings), "plan": values}


PLANS = {
    "plan": planned(
        "paper_tables",
        plan,
        RECORDS,
        studies={
            study: {"dataset": STUDIES[study][0], "runs": [run["name"] for run in runs]}
            for study, runs in STUDY_RUNS.items()
        },
    ),
    "plan_evidence": planned(
        "evidence", evidence_plan, EVIDENCE_RECORDS, missing_edits=MISSING["edits"]
    ),
    "plan_socrat": planned(
        "socrat",
        plan,
        SOCRAT_RECORDS,
        runs={run["name"]: run for run in STUDY_RUNS.get("human", [])},
        experiments={"short_reviews": [run["name"] for run in STUDY_RUNS.get("human", [])]},
        missing=MISSING["sequences"],
    ),
}


def report_inputs(plan_name):
    return [PAPER_RESULTS, *map(record, (plan_name, *PLANS[plan_name]["plan"]["records"]))]


def files(folder, stems, formats):
    return [f"{OUT}/{folder}/{stem}.{suffix}" for stem in stems for suffix in formats]


rule record_plan:
    input:
        code=sources("record_plan"),
    output:
        record=record("{name}"),
    log:
        log_file("{name}"),
    wildcard_constraints:
        name=one_of(PLANS),
    localrule: True
    # First of all, so that `publish` can tell a run that has started again from a finished one.
    priority: 10
    params:
        lambda wildcards: PLANS[wildcards.name],
    script:
        "../scripts/record_plan.py"


rule tables:
    input:
        report_inputs("plan"),
        sources("tables"),
    output:
        files("tables", names.TABLES, names.TABLE_FORMATS),
    log:
        log_file("tables"),
    resources:
        **LIGHT,
    params:
        lambda _: {"folder": OUT},
    script:
        "../scripts/tables.py"


rule figures:
    input:
        report_inputs("plan"),
        sources("figures"),
    output:
        files("figures", names.FIGURES, names.FIGURE_FORMATS),
    log:
        log_file("figures"),
    resources:
        **LIGHT,
    params:
        lambda _: {"folder": OUT},
    script:
        "../scripts/figures.py"


rule claims:
    input:
        report_inputs("plan_evidence"),
        sources("claims"),
    output:
        files("tables", names.EVIDENCE_TABLES, names.TABLE_FORMATS),
        files("figures", names.EVIDENCE_FIGURES, names.FIGURE_FORMATS),
        f"{OUT}/claims.md",
    log:
        log_file("claims"),
    resources:
        **LIGHT,
    params:
        lambda _: {"folder": OUT},
    script:
        "../scripts/claims.py"


rule socrat_report:
    input:
        report_inputs("plan_socrat"),
        sources("socrat_report"),
    output:
        files("tables", names.SOCRAT_TABLES, names.TABLE_FORMATS),
        files("figures", names.SOCRAT_FIGURES, names.FIGURE_FORMATS),
    log:
        log_file("socrat_report"),
    resources:
        **LIGHT,
    params:
        lambda _: {"folder": OUT},
    script:
        "../scripts/socrat_report.py"


rule page:
    input:
        [*rules.tables.output, *rules.figures.output] if "paper_tables" in WANTED else [],
        rules.claims.output if "evidence" in WANTED else [],
        rules.socrat_report.output if "socrat" in WANTED else [],
        [report_inputs(STAGES[stage].plan) for stage in WANTED],
        sorted(Path(workflow.basedir).glob("workflow/report/templates/*")),
        sources("page"),
    output:
        page=f"{OUT}/index.html",
        measures=f"{OUT}/measures.csv",
        record=record("page"),
    log:
        log_file("page"),
    resources:
        **LIGHT,
    params:
        lambda _: {"folder": OUT, "stages": WANTED},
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

"""The measures of the stage `evidence`, and their intervals."""

from workflow.evidence.plan import GROUND_TRUTH, SHORTCUT

EVIDENCE = settings["evidence"]
EXAMINED = evidence_plan.jobs(evidence_plan.select())
ESTIMATES = f"{OUT}/work/estimates/{{job}}.safetensors"
EDITED = f"{OUT}/work/edited/{{dataset}}"
WITH_FACTORS = {run["dataset"]: run["model"] for run in evidence_plan.select(*GROUND_TRUTH)}
WITH_EDITS = {run["dataset"]: evidence_plan.site(run) for run in evidence_plan.select("edits")}
MARKED = set() if NO_RATIONALES else set(evidence_plan.experiments["human"])


def marked_runs(runs):
    return [run["name"] for run in runs if run["name"] in MARKED]


def known_answers(wildcards):
    """What a job's concepts can be checked against."""
    runs = EXAMINED[wildcards.job]
    dataset, inputs = runs[0]["dataset"], {}
    if dataset in WITH_FACTORS:
        inputs["truth"] = record(f"truth-{dataset}")
    if dataset in WITH_EDITS:
        inputs["edited"] = EDITED.format(dataset=dataset)
    if marked_runs(runs):
        inputs["study"] = STUDY.format(study="human")
    return inputs


rule true_effects:
    input:
        unpack(lambda w: classifier_inputs(w.dataset, WITH_FACTORS[w.dataset], "true_effects")),
    output:
        record=record("truth-{dataset}"),
    log:
        log_file("truth-{dataset}"),
    priority: 2
    threads: THREADS
    resources:
        **model_resources(lambda wildcards: WITH_FACTORS[wildcards.dataset]),
    params:
        lambda wildcards: classifier_settings(wildcards.dataset, WITH_FACTORS[wildcards.dataset]),
    run:
        run_script("true_effects", locals())


rule edited_activations:
    input:
        unpack(lambda w: classifier_inputs(w.dataset, "encoder", "edited_activations")),
    output:
        activations=directory(EDITED),
        record=record("edited-{dataset}"),
    log:
        log_file("edited-{dataset}"),
    priority: 2
    threads: THREADS
    resources:
        **model_resources(lambda _: "encoder"),
    params:
        lambda w: {"site": WITH_EDITS[w.dataset], **classifier_settings(w.dataset, "encoder")},
    run:
        run_script("edited_activations", locals())


rule examine:
    input:
        site_inputs(EXAMINED, "examine"),
        unpack(known_answers),
    output:
        estimates=ESTIMATES,
        record=record("examine-{job}"),
    log:
        log_file("examine-{job}"),
    threads: THREADS
    resources:
        **site_resources(EXAMINED),
    params:
        site_settings(
            EXAMINED,
            resamples=EVIDENCE["resamples"],
            word_texts=EVIDENCE["word_texts"],
            effect_rows=lambda runs: {run["name"]: evidence_plan.effect_rows(run) for run in runs},
            marked_runs=marked_runs,
        ),
    run:
        run_script("examine", locals())


rule intervals:
    input:
        plan=record("plan_evidence"),
        estimates=[ESTIMATES.format(job=job) for job in EXAMINED],
        coherence=record("coherence-seeds"),
        shortcut=record(f"truth-{SHORTCUT}"),
        paper=PAPER_RESULTS,
        code=sources("intervals"),
    output:
        record=record("intervals"),
    log:
        log_file("intervals"),
    resources:
        **LIGHT,
    script:
        "../scripts/intervals.py"

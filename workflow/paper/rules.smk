"""What the paper's study adds to the shared rules: intervals, claims.md and the questionnaire."""

from workflow.paper.paper_values import PAPER_RESULTS

TOPIC_BERT = {"dataset": settings.topic_data, "model": "bert"}


rule intervals:
    input:
        estimates=[f"{OUT}/work/estimates/{name}.safetensors" for name in plan.records["evidence"] if name in concepts.evaluations],
        coherence=[record(name) for name in plan.records["evidence"] if name in concepts.coherence],
        datasets=[record(f"data-{name}") for name in settings.table1_datasets],
        plan=record("plan_evidence"),
        paper=PAPER_RESULTS,
    output:
        record=record("intervals"),
    log:
        log_file("intervals"),
    resources:
        **LIGHT,
    params:
        job("paper.intervals.pool_seeds"),
    run:
        run_job(locals())


rule claims_file:
    input:
        f"{OUT}/tables/claims.md",
    output:
        f"{OUT}/claims.md",
    log:
        log_file("claims"),
    localrule: True
    run:
        shutil.copyfile(input[0], output[0])


rule questionnaire:
    input:
        data=DATA.format(**TOPIC_BERT),
        activations=ACTIVATIONS.format(**TOPIC_BERT, layer=catalogue.classifier(**TOPIC_BERT).layer),
    output:
        form=f"{OUT}/questionnaire.csv",
    log:
        log_file("questionnaire"),
    resources:
        **LIGHT,
    params:
        job(
            "paper.questionnaire.write_form",
            lambda: {
                "texts": settings.explanations.questionnaire_texts,
                "labels": settings.datasets[settings.topic_data].labels,
            },
        ),
    run:
        run_job(locals())

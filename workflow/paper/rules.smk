"""What the paper's study adds to the shared rules: checks, intervals, claims.md, the questionnaire."""

from workflow.paper.paper_values import PAPER_RESULTS

TOPIC_BERT = {"dataset": settings.topic_data, "model": "bert"}
POOLED = {
    stage.name: {
        "estimates": [f"{OUT}/work/estimates/{name}.safetensors" for name in plan.records[stage.name] if name in concepts.evaluations],
        "coherence": [record(name) for name in plan.records[stage.name] if name in concepts.coherence],
        "datasets": [record(name) for name in plan.records_of(stage) if name.startswith("data-")],
        "plan": record(stage.plan_record),
        "paper": PAPER_RESULTS,
    }
    for stage in STAGES
    if stage.intervals
}


rule known_concepts:
    input:
        data=DATA,
        classifier=CLASSIFIER.replace("{model}", "bert"),
        activations=lambda w: ACTIVATIONS.format(**w, model="bert", layer=catalogue.classifier(w.dataset, "bert").layer),
    output:
        record=record("known_concepts-{dataset}"),
    log:
        log_file("known_concepts-{dataset}"),
    threads: THREADS
    resources:
        **heavy(gpu_gb=lambda _: gpu_memory.gb_for(catalogue, gpu_memory.INFERENCE, "bert")),
    params:
        job(
            "paper.known_concepts.check_rule",
            lambda dataset: catalogue.classifier_settings(dataset, "bert") | {"resamples": settings.evidence.resamples},
        ),
    run:
        run_job(locals())


rule intervals:
    input:
        **POOLED["evidence"],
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


use rule intervals as intervals_shapes with:
    input:
        **POOLED["evidence_shapes"],
    output:
        record=record("intervals_shapes"),
    log:
        log_file("intervals_shapes"),


use rule intervals as intervals_layers with:
    input:
        **POOLED["evidence_layers"],
    output:
        record=record("intervals_layers"),
    log:
        log_file("intervals_layers"),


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

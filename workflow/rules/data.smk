"""The data sets."""

CORPORA = [name for name, dataset in plan.datasets.items() if dataset["source"] == "hub"]


rule load_corpus:
    input:
        files=lambda wildcards: availability.corpus_files(settings, wildcards.dataset),
        code=sources("load_corpus"),
    output:
        data=directory(DATA),
        record=record("data-{dataset}"),
    log:
        log_file("data-{dataset}"),
    wildcard_constraints:
        dataset=one_of(CORPORA),
    # Data comes first, so that a bad file stops the run before any training.
    priority: 9
    resources:
        **LIGHT,
    params:
        lambda wildcards: {"dataset": plan.dataset(wildcards.dataset)},
    script:
        "../scripts/load_corpus.py"


rule generate_data:
    input:
        code=sources("generate_data"),
    output:
        data=directory(DATA),
        record=record("data-{dataset}"),
    log:
        log_file("data-{dataset}"),
    wildcard_constraints:
        dataset=one_of(sorted(plan.datasets.keys() - CORPORA)),
    priority: 8
    resources:
        **LIGHT,
    params:
        lambda wildcards: {"dataset": plan.dataset(wildcards.dataset), "seed": settings["seed"]},
    run:
        run_script("generate_data", locals())

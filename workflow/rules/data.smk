"""The data sets."""


def datasets_from(*kinds):
    return one_of(name for name, one in evidence_plan.datasets.items() if one["source"] in kinds)


def data_settings(wildcards):
    return {"dataset": evidence_plan.dataset(wildcards.dataset), "seed": settings["seed"]}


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
        dataset=datasets_from("hub"),
    # Data comes first, so that a bad file stops the run before any training.
    priority: 9
    localrule: True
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
        dataset=datasets_from("shapes", "planted"),
    priority: 8
    resources:
        **LIGHT,
    params:
        data_settings,
    run:
        run_script("generate_data", locals())


rule plant_shortcut:
    input:
        source=DATA.format(dataset=plan.topic),
        code=sources("plant_shortcut"),
    output:
        data=directory(DATA),
        record=record("data-{dataset}"),
    log:
        log_file("data-{dataset}"),
    wildcard_constraints:
        dataset=datasets_from("shortcut"),
    priority: 8
    resources:
        **LIGHT,
    params:
        data_settings,
    run:
        run_script("plant_shortcut", locals())


rule load_edits:
    input:
        files=lambda wildcards: availability.edit_files(settings, wildcards.dataset),
        code=sources("load_edits"),
    output:
        data=directory(DATA),
        record=record("data-{dataset}"),
    log:
        log_file("data-{dataset}"),
    wildcard_constraints:
        dataset=datasets_from("cebab", "imdb_counterfactual", "planted_edits"),
    priority: 9
    resources:
        **LIGHT,
    params:
        data_settings,
    run:
        run_script("load_edits", locals())


rule download_edits:
    input:
        code=sources("download_edits"),
    output:
        expand(f"{availability.DOWNLOADS}/{{{{dataset}}}}/{{split}}.parquet", split=["train", "dev"]),
    log:
        f"{availability.DOWNLOADS}/{{dataset}}.log",
    priority: 9
    localrule: True
    resources:
        **LIGHT,
    params:
        lambda wildcards: {
            key: evidence_plan.datasets[wildcards.dataset][key] for key in ("source", "urls")
        },
    script:
        "../scripts/download_edits.py"

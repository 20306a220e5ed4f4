"""The data sets. They come first, so that a bad file or download stops the run before training."""

for name, kinds in {"load_corpus": ["hub"], "load_file": ["file"]}.items():

    rule:
        name:
            name
        input:
            files=corpus_files,
            code=sources(name),
        output:
            data=directory(DATA),
            record=record("data-{dataset}"),
        log:
            log_file("data-{dataset}"),
        wildcard_constraints:
            dataset=datasets_from(*kinds),
        priority: 9
        localrule: True
        resources:
            **LIGHT,
        params:
            data_settings,
        run:
            run_script(rule, locals())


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
        source=DATA.format(dataset=settings.topic_data),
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
        files=lambda wildcards: locations.edit_files(settings, wildcards.dataset),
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
        files=[f"{locations.DOWNLOADS}/{{dataset}}/{split}.parquet" for split in ("train", "dev")],
    log:
        f"{locations.DOWNLOADS}/{{dataset}}.log",
    wildcard_constraints:
        dataset=datasets_from("cebab", "imdb_counterfactual"),
    priority: 9
    localrule: True
    resources:
        **LIGHT,
    params:
        lambda w: catalogue.datasets[w.dataset].model_dump(include={"source", "urls"}),
    run:
        run_script("download_edits", locals())

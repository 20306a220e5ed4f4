"""The data sets. They come first, so that a bad file or download stops the run before training."""

LOADERS = {
    "load_corpus": ("corpora.store_corpus", ["hub"]),
    "load_file": ("table_files.store_file", ["file"]),
    "generate_data": ("generated.store_generated", ["shapes", "planted"]),
}
# For each source of marked words: its function, inputs and settings.
MARKERS = {
    "human": (
        ("from_planted_words", {"data": DATA.format(dataset=settings.sentiment_data)})
        if catalogue.planted_rationales
        else ("from_yelp_hat", {"marks": locations.rationale_file(settings)})
    )
    + (settings.rationales.dump("urls"),),
    "questionnaire": (
        "from_answers",
        {"answers": catalogue.answers, "data": DATA.format(dataset=settings.topic_data)},
        {"texts": settings.explanations.questionnaire_texts},
    ),
}


for name, (function, sources) in LOADERS.items():

    rule:
        name:
            name
        input:
            files=corpus_files,
        output:
            data=directory(DATA),
            record=record("data-{dataset}"),
        log:
            log_file("data-{dataset}"),
        wildcard_constraints:
            dataset=one_of(name for name, data in catalogue.datasets.items() if data.source in sources),
        priority: 8
        localrule: True
        resources:
            **LIGHT,
        params:
            job(f"data.{function}", data_settings),
        run:
            run_job(locals())


for name, download in {} if settings.data_dir else STAGES.downloads(settings).items():

    rule:
        name:
            f"download_{name}"
        output:
            file=download.file,
        log:
            f"{locations.DOWNLOADS}/{name}.log",
        priority: 9
        localrule: True
        resources:
            **LIGHT,
        params:
            job("data.downloads.download", download._asdict),
        run:
            run_job(locals())


rule rationales:
    input:
        unpack(lambda wildcards: MARKERS[wildcards.marker][1]),
    output:
        rationales=RATIONALES,
        record=record("study-{marker}"),
    log:
        log_file("study-{marker}"),
    priority: 8
    resources:
        **LIGHT,
    params:
        rationale_job,
    run:
        run_job(locals())

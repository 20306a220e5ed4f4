"""The marked words of Table 4, and the paper's questionnaire."""

QUESTIONS = settings.explanations.questionnaire_texts
(QUESTIONED,) = catalogue.grid(topic_bert(catalogue), ["causalconcept"])

if catalogue.planted_rationales:

    rule planted_study:
        input:
            data=DATA.format(dataset=settings.sentiment_data),
            code=sources("planted_study"),
        output:
            study=STUDY.format(study="human"),
            record=record("study-human"),
        log:
            log_file("study-human"),
        resources:
            **LIGHT,
        params:
            lambda _: {"texts": settings.rationales.texts},
        run:
            run_script("planted_study", locals())

else:

    rule yelp_study:
        input:
            marks=locations.rationale_files(settings)[0],
            code=sources("yelp_study"),
        output:
            study=STUDY.format(study="human"),
            record=record("study-human"),
        log:
            log_file("study-human"),
        priority: 9
        resources:
            **LIGHT,
        params:
            lambda _: settings.rationales.dump("urls"),
        run:
            run_script("yelp_study", locals())


rule download_yelp_hat:
    input:
        code=sources("download_yelp_hat"),
    output:
        marks=locations.YELP_HAT_DOWNLOAD,
    log:
        f"{locations.DOWNLOADS}/yelp_hat.log",
    priority: 9
    localrule: True
    resources:
        **LIGHT,
    params:
        lambda _: {"urls": settings.rationales.urls},
    run:
        run_script("download_yelp_hat", locals())


rule questionnaire:
    input:
        data=DATA.format(dataset=settings.topic_data),
        activations=activations_of(QUESTIONED),
        code=sources("questionnaire"),
    output:
        form=f"{OUT}/questionnaire.csv",
    log:
        log_file("questionnaire"),
    resources:
        **LIGHT,
    params:
        lambda _: {
            "texts": QUESTIONS,
            "labels": settings.datasets[settings.topic_data].labels,
            "layer": QUESTIONED.layer,
        },
    run:
        run_script("questionnaire", locals())


rule answers_study:
    input:
        answers=catalogue.answers,
        data=DATA.format(dataset=settings.topic_data),
        code=sources("answers_study"),
    output:
        study=STUDY.format(study="questionnaire"),
        record=record("study-questionnaire"),
    log:
        log_file("study-questionnaire"),
    priority: 9
    resources:
        **LIGHT,
    params:
        lambda _: {"texts": QUESTIONS},
    run:
        run_script("answers_study", locals())

"""Table 4: CI against marked words, and the paper's questionnaire."""

STUDY = f"{OUT}/work/studies/{{study}}.json"
PLANTED = plan.datasets[plan.sentiment]["source"] == "planted"
NO_RATIONALES = MISSING["rationales"]
ANSWERS = availability.answer_files(settings)
QUESTIONS = settings["explanations"]["questionnaire_texts"]

# For each study, the data set of its texts and the one whose BERT explains them.
STUDIES = {}
if not NO_RATIONALES:
    STUDIES["human"] = (plan.sentiment if PLANTED else "yelp_hat", plan.sentiment)
if ANSWERS:
    STUDIES["questionnaire"] = (plan.topic, plan.topic)
STUDY_RUNS = {
    study: plan.select("main", dataset=trained_on, model="bert")
    for study, (_, trained_on) in STUDIES.items()
}
QUESTIONED = plan.select("main", dataset=plan.topic, model="bert")[0]
MATCHED = plan.jobs(plan.select("main", model="bert"))


if PLANTED:

    rule planted_study:
        input:
            data=DATA.format(dataset=plan.sentiment),
            code=sources("planted_study"),
        output:
            study=STUDY.format(study="human"),
            record=record("study-human"),
        log:
            log_file("study-human"),
        resources:
            **LIGHT,
        params:
            lambda _: {"texts": settings["rationales"]["texts"]},
        script:
            "../scripts/planted_study.py"

else:

    rule yelp_study:
        input:
            marks=availability.rationale_file(settings),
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
            lambda _: {key: settings["rationales"][key] for key in ("texts", "max_words")},
        script:
            "../scripts/yelp_study.py"


rule download_yelp_hat:
    input:
        code=sources("download_yelp_hat"),
    output:
        marks=availability.YELP_HAT_DOWNLOAD,
    log:
        "results/downloads/yelp_hat.log",
    priority: 9
    localrule: True
    resources:
        **LIGHT,
    params:
        lambda _: {"urls": settings["rationales"]["urls"]},
    script:
        "../scripts/download_yelp_hat.py"


rule questionnaire:
    input:
        data=DATA.format(dataset=plan.topic),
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
            "labels": plan.datasets[plan.topic]["labels"],
            "layer": QUESTIONED["layer"],
        },
    run:
        run_script("questionnaire", locals())


rule answers_study:
    input:
        answers=ANSWERS,
        data=DATA.format(dataset=plan.topic),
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
    script:
        "../scripts/answers_study.py"


rule match_words:
    input:
        site_inputs(MATCHED, "match_words"),
        study=STUDY,
    output:
        record=record("match_{study}-{job}"),
    log:
        log_file("match_{study}-{job}"),
    wildcard_constraints:
        study=one_of(STUDIES),
    threads: THREADS
    resources:
        **site_resources(MATCHED),
    params:
        site_settings(MATCHED),
    run:
        run_script("match_words", locals())

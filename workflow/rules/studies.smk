"""The marked words of Table 4, and the paper's questionnaire."""


rule study:
    input:
        unpack(lambda wildcards: STUDIES[wildcards.study]["input"]),
        code=lambda wildcards: sources(STUDIES[wildcards.study]["script"]),
    output:
        study=STUDY,
        record=record("study-{study}"),
    log:
        log_file("study-{study}"),
    wildcard_constraints:
        study=one_of(STUDIES),
    priority: 8
    resources:
        **LIGHT,
    params:
        lambda wildcards: STUDIES[wildcards.study]["settings"],
    run:
        run_script(STUDIES[wildcards.study]["script"], locals())


rule questionnaire:
    input:
        data=TOPIC_DATA,
        activations=activations_of(QUESTIONED),
        code=sources("questionnaire"),
    output:
        form=f"{OUT}/questionnaire.csv",
    log:
        log_file("questionnaire"),
    resources:
        **LIGHT,
    params:
        {
            "texts": settings.explanations.questionnaire_texts,
            "labels": settings.datasets[settings.topic_data].labels,
            "layer": QUESTIONED.layer,
        },
    run:
        run_script("questionnaire", locals())

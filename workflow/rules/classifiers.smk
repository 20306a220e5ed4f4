"""Training the classifiers, and running φ."""


rule train:
    input:
        data=DATA,
        code=lambda wildcards: sources("train", evidence_plan.classifier(**wildcards)["class"]),
    output:
        classifier=directory(CLASSIFIER),
        record=record("train-{dataset}-{model}"),
    log:
        log_file("train-{dataset}-{model}"),
    wildcard_constraints:
        dataset=one_of(evidence_plan.datasets),
    # Slow rules start early, so that the run does not end with one core working alone.
    priority: 3
    threads: THREADS
    resources:
        **model_resources(lambda wildcards: wildcards.model, training=True),
    params:
        lambda wildcards: classifier_settings(**wildcards),
    run:
        run_script("train", locals())


def activation_inputs(wildcards):
    site = SITES[wildcards.job][0]
    return classifier_inputs(site["dataset"], site["model"], "activations")


def activation_settings(wildcards):
    sites = SITES[wildcards.job]
    return {"sites": sites, **classifier_settings(sites[0]["dataset"], sites[0]["model"])}


rule activations:
    input:
        unpack(activation_inputs),
    output:
        activations=directory(ACTIVATIONS),
        record=record("activations-{job}"),
    log:
        log_file("activations-{job}"),
    priority: 2
    threads: THREADS
    resources:
        **site_resources(SITES),
    params:
        activation_settings,
    run:
        run_script("activations", locals())

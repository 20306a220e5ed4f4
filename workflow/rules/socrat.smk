"""The stage `socrat`: its data, models and experiments."""

from workflow.socrat.plan import WORD_BASELINES, SocratPlan

SOCRAT = settings["socrat"]
socrat_plan = SocratPlan(settings, MISSING["sequences"])
SEQUENCES = f"{OUT}/work/sequences/{{name}}"
SEQUENCE_MODEL = f"{OUT}/work/sequence_models/{{name}}"
SHORT_JOBS = plan.jobs(STUDY_RUNS.get("human", []))
SMALL_MODEL = {"real_cores": lambda _, threads: threads, "mem_mb": 2000, "gpu": GPU}


rule download_sequences:
    input:
        code=sources("download_sequences"),
    output:
        file=f"{availability.DOWNLOADS}/sequences/{{name}}.parquet",
    log:
        f"{availability.DOWNLOADS}/{{name}}.log",
    priority: 9
    localrule: True
    resources:
        **LIGHT,
    params:
        lambda w: {"name": w.name, "urls": SOCRAT["data"][w.name]["urls"]},
    script:
        "../scripts/download_sequences.py"


def sequence_settings(wildcards):
    data = SOCRAT["data"][wildcards.name]
    chosen = {key: data.get(key) for key in ("generated", "min_tokens", "max_tokens", "rows")}
    return {"name": wildcards.name, "data": chosen, "seed": settings["seed"]}


rule sequence_data:
    input:
        files=lambda wildcards: availability.sequence_files(settings, wildcards.name),
        code=sources("sequence_data"),
    output:
        data=directory(SEQUENCES),
        record=record("sequences-{name}"),
    log:
        log_file("sequences-{name}"),
    priority: 9
    resources:
        **LIGHT,
    params:
        sequence_settings,
    run:
        run_script("sequence_data", locals())


def training_sequences(wildcards):
    source = socrat_plan.source(wildcards.name)
    return {"data": SEQUENCES.format(name=source)} if source else {}


rule sequence_model:
    input:
        unpack(training_sequences),
        code=sources("sequence_model"),
    output:
        model=directory(SEQUENCE_MODEL),
        record=record("model-{name}"),
    log:
        log_file("model-{name}"),
    priority: 3
    threads: THREADS
    resources:
        **SMALL_MODEL,
    params:
        lambda wildcards: socrat_plan.models[wildcards.name],
    run:
        run_script("sequence_model", locals())


def experiment_inputs(wildcards):
    job = socrat_plan.jobs[wildcards.job]
    return {
        **{key: SEQUENCES.format(name=name) for key, name in job["datasets"].items()},
        **{key: SEQUENCE_MODEL.format(name=name) for key, name in job["models"].items()},
        "code": sources(job["script"]),
    }


rule socrat_experiment:
    input:
        unpack(experiment_inputs),
    output:
        record=record("{job}"),
    log:
        log_file("{job}"),
    wildcard_constraints:
        job=one_of(socrat_plan.jobs),
    threads: THREADS
    resources:
        **SMALL_MODEL,
    params:
        lambda wildcards: socrat_plan.jobs[wildcards.job],
    run:
        run_script(params[0]["script"], locals())


rule short_concepts:
    input:
        site_inputs(SHORT_JOBS, "short_concepts"),
        study=STUDY.format(study="human"),
    output:
        record=record("short-{job}"),
    log:
        log_file("short-{job}"),
    threads: THREADS
    resources:
        **site_resources(SHORT_JOBS),
    params:
        site_settings(SHORT_JOBS, texts=SOCRAT["words"]["texts"]),
    run:
        run_script("short_concepts", locals())


rule short_baseline:
    input:
        unpack(lambda _: classifier_inputs(plan.sentiment, "bert", "short_baseline")),
        masked_lm=SEQUENCE_MODEL.format(name="masked_lm"),
        study=STUDY.format(study="human"),
    output:
        record=record("words-{method}"),
    log:
        log_file("words-{method}"),
    priority: 1
    threads: THREADS
    resources:
        **SMALL_MODEL,
    params:
        lambda w: {"method": w.method, **SOCRAT["words"], **classifier_settings(plan.sentiment, "bert")},
    run:
        run_script("short_baseline", locals())

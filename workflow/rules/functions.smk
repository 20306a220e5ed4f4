"""The input and parameter functions of the shared rules, in the order of those rules."""

from itertools import filterfalse


def corpus_files(wildcards):
    with startup.as_sentence():
        known = wildcards.dataset in settings.datasets
        return locations.corpus_files(settings, wildcards.dataset) if known else []


def data_settings(dataset):
    """The choice of real rows does not depend on the seed."""
    told = {"dataset": catalogue.dataset_settings(dataset)}
    return told if told["dataset"]["source"] in ("hub", "file") else told | {"seed": settings.seed}


def rationale_job(wildcards):
    function, _, told = MARKERS[wildcards["marker"]]
    return job(f"data.rationales.{function}", lambda marker: told)(wildcards)


def training_memory_mb(wildcards):
    if not catalogue.classifier(**wildcards).checkpoint:
        return 2000
    # Any other checkpoint is taken to be as large as BERT.
    return {"encoder": 2000, "minilm": 2000, "t5": 3500}.get(wildcards.model, 5500)


def gpu_gb(sizes):
    return lambda w: gpu_memory.gb_at_layer(catalogue, sizes, w.dataset, w.model, w.layer)


def evaluation_inputs(wildcards):
    """An earlier stage may have fitted the first seed."""
    evaluation = concepts.evaluation(**wildcards)
    fits = list(dict.fromkeys(concepts.fit_of[run] for run in evaluation.runs))
    marker = evaluation.rationales
    return {
        "fits": [FIT.replace(RUNS, fit.removeprefix("fit-")) for fit in fits],
        "fit_records": list(map(record, fits)),
        **({"rationales": RATIONALES.format(marker=marker)} if marker else {}),
    }


def keywords_of(experiment, seeds):
    return concepts.coherence[f"coherence-{experiment}-seed{seeds}"]


def plan_parameter(wildcards):
    called = {"function": "workflow.jobs.job.record_only", "code": ""}
    return called | json.loads(json.dumps(plan.record(PLANS[wildcards["plan"]])))


def targets():
    """Snakemake tells them only after it has read the Snakefile, so only a rule's function can ask."""
    return set(map(str, workflow.dag_settings.targets)) or {"all"}


def requested_outputs(stage):
    if stage.name in targets() or (stage.in_all and targets() & {"all", "page"}):
        return set(stage.outputs)
    return {output for name in targets() & stage.targets.keys() for output in stage.targets[name]}


def is_requested(output):
    return output in requested_outputs(STAGES.stage_of[output])


def output_inputs(wildcards):
    stage, output = STAGES.stage_of[wildcards.name], STAGES.outputs[wildcards.name]
    return {
        "plan": record(stage.plan_record),
        "records": list(map(record, plan.records_of(stage, output.name))),
        "paper": f"{workflow.basedir}/config/paper_results.csv",
        # It waits for the outputs that it consults, but must not start their stages unasked.
        "consulted": files_of(*filter(is_requested, output.consults)),
    }


def output_settings(name):
    builder, results = STAGES.outputs[name].builder, STAGES.stage_of[name].results
    # One that it consults and that was not asked for is no input, so its age is a setting.
    unasked = files_of(*filterfalse(is_requested, STAGES.outputs[name].consults))
    ages = [file.stat().st_mtime for file in map(Path, unasked) if file.exists()]
    return {"name": name, "builder": builder, "results": results, "consulted": ages}


def other_targets(_):
    """The files of whatever was asked for beside `publish`, which has to wait for them."""
    names = {each.name: each for each in workflow.rules}
    return [
        str(file)
        for name in sorted(targets() - {"publish"})
        for file in ((names[name].output or names[name].input) if name in names else [name])
    ]


def publish_settings():
    """It takes the stages of the targets beside it, or else all that have every record."""
    jobs = {stage.name: [stage.plan_record, *plan.records_of(stage)] for stage in STAGES}
    named = [stage.name for stage in STAGES if requested_outputs(stage)]
    finished = [name for name in jobs if all(Path(record(job)).exists() for job in jobs[name])]
    stages = {name: {job: parameter_of(job) for job in jobs[name]} for name in named or finished}
    return {"scale": settings.scale, "stages": stages}


def estimate_settings():
    targets = jobs_by_target(plan, STAGES)
    return {
        "scale": settings.scale,
        "cores": machine.cores(),
        "targets": targets,
        "jobs": {name: parameter_of(name)["settings"] for name in set().union(*targets.values())},
        "folder": OUT,
    }

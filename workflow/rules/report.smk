"""Tables, figures and the page, from records alone; and publishing."""

from itertools import filterfalse

PLANS = {stage.plan_record: stage for stage in STAGES}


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


rule record_plan:
    output:
        record=record("{plan}"),
    log:
        log_file("{plan}"),
    wildcard_constraints:
        plan=one_of(PLANS),
    localrule: True
    # First of all, so that the page can tell what is out of date.
    priority: 10
    params:
        plan_parameter,
    run:
        run_job(locals())


rule table:
    input:
        unpack(output_inputs),
    output:
        csv=report(f"{OUT}/tables/{{name}}.csv", category="Tables", labels={"table": "{name}"}),
        md=f"{OUT}/tables/{{name}}.md",
        tex=f"{OUT}/tables/{{name}}.tex",
    log:
        log_file("table-{name}"),
    wildcard_constraints:
        name=one_of(name for name, output in STAGES.outputs.items() if not output.is_figure),
    localrule: True
    resources:
        **LIGHT,
    params:
        job("report_jobs.output", output_settings),
    run:
        run_job(locals())


rule figure:
    input:
        unpack(output_inputs),
    output:
        png=report(f"{OUT}/figures/{{name}}.png", category="Figures", labels={"figure": "{name}"}),
        pdf=f"{OUT}/figures/{{name}}.pdf",
    log:
        log_file("figure-{name}"),
    wildcard_constraints:
        name=one_of(name for name, output in STAGES.outputs.items() if output.is_figure),
    localrule: True
    resources:
        **LIGHT,
    params:
        job("report_jobs.output", output_settings),
    run:
        run_job(locals())


rule page:
    """The whole page. After any other target, startup.py writes it with what there is."""
    input:
        outputs=files_of(*STAGES.outputs_of_all),
        templates=sorted(Path(workflow.basedir).glob("workflow/*/templates/*")),
    output:
        page=f"{OUT}/index.html",
        measures=f"{OUT}/measures.csv",
    log:
        log_file("page"),
    localrule: True
    resources:
        **LIGHT,
    params:
        job("report_jobs.page"),
    run:
        run_job(locals())


rule publish:
    """Archive finished stages in results/published/<scale>/, if their records are up to date."""
    input:
        targets=other_targets,
    log:
        f"{RESULTS}/publish.log",
    localrule: True
    params:
        job("report_jobs.publish", publish_settings),
    run:
        run_job(locals())

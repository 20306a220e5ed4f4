"""Tables, figures and the page, from records alone; and publishing."""

PLANS = {stage.plan_record: stage for stage in STAGES}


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

"""Tables, figures and the page, from records alone; and publishing them."""


rule record_plan:
    input:
        code=sources("record_plan"),
    output:
        record=RECORD,
    log:
        LOG,
    wildcard_constraints:
        job=one_of(PLAN_RECORDS),
    localrule: True
    # First of all, so that the page and `publish` can tell what is out of date.
    priority: 10
    params:
        lambda wildcards: plan.plan_record(PLAN_RECORDS[wildcards.job]),
    run:
        run_script("record_plan", locals())


rule table:
    input:
        unpack(lambda wildcards: output_inputs(legacy.TABLES.get(wildcards.name, wildcards.name))),
    output:
        csv=report(f"{OUT}/tables/{{name}}.csv", category="Tables", labels={"table": "{name}"}),
        md=f"{OUT}/tables/{{name}}.md",
        tex=f"{OUT}/tables/{{name}}.tex",
    log:
        log_file("table-{name}"),
    wildcard_constraints:
        name=one_of([*figures_among(OUTPUTS, False), *legacy.TABLES]),
    localrule: True
    resources:
        **LIGHT,
    params:
        lambda wildcards: {"name": legacy.TABLES.get(wildcards.name, wildcards.name)},
    run:
        run_script("output", locals())


rule figure:
    input:
        unpack(lambda wildcards: output_inputs(wildcards.name)),
    output:
        png=report(f"{OUT}/figures/{{name}}.png", category="Figures", labels={"figure": "{name}"}),
        pdf=f"{OUT}/figures/{{name}}.pdf",
    log:
        log_file("figure-{name}"),
    wildcard_constraints:
        name=one_of(figures_among(OUTPUTS)),
    localrule: True
    resources:
        **LIGHT,
    params:
        lambda wildcards: {"name": wildcards.name},
    run:
        run_script("output", locals())


rule claims_file:
    input:
        unpack(lambda _: output_inputs("claims")),
    output:
        md=f"{OUT}/claims.md",
    log:
        log_file("claims"),
    localrule: True
    resources:
        **LIGHT,
    params:
        {"name": "claims"},
    run:
        run_script("output", locals())


rule page:
    """The whole page. After any other target, jobs/startup.py writes it with what there is."""
    input:
        outputs=files_of(*OUTPUTS_OF_ALL),
        templates=sorted(Path(workflow.basedir).glob("workflow/report/templates/*")),
        code=sources("page"),
    output:
        page=f"{OUT}/index.html",
        measures=f"{OUT}/measures.csv",
    log:
        log_file("page"),
    localrule: True
    resources:
        **LIGHT,
    run:
        run_script("page", locals())


rule publish:
    """Copy a finished run's records, tables and figures to results/published/<scale>/."""
    input:
        # Alone it only copies, so it needs neither the data nor the config of the run.
        targets=lambda _: other_targets(),
    log:
        f"{RESULTS}/publish.log",
    localrule: True
    params:
        publish_settings,
    run:
        run_script("publish", locals())

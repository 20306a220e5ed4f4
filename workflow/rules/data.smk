"""The data sets. They come first, so that a bad file or download stops the run before training."""

for script, kinds in DATA_SCRIPTS.items():

    rule:
        name:
            script
        input:
            unpack(data_inputs),
            code=sources(script),
        output:
            data=directory(DATA),
            record=record("data-{dataset}"),
        log:
            log_file("data-{dataset}"),
        wildcard_constraints:
            dataset=one_of(name for name, data in catalogue.datasets.items() if data.source in kinds),
        priority: 8
        localrule: True
        resources:
            **LIGHT,
        params:
            data_settings,
        run:
            run_script(rule, locals())


for name, (files, function, *arguments) in locations.downloads(settings).items():

    rule:
        name:
            f"download_{name}"
        input:
            code=sources("download", function),
        output:
            files=files,
        log:
            f"{locations.DOWNLOADS}/{name}.log",
        priority: 9
        localrule: True
        resources:
            **LIGHT,
        params:
            {"function": function, "arguments": arguments},
        run:
            run_script("download", locals())

"""The benchmark, from raw data to tables. docs/benchmark.md says how to run and configure it."""

import sys

from snakemake.utils import min_version

min_version("9.0")
sys.path.insert(0, workflow.basedir)

from workflow.jobs import startup

plan = startup.prepare(config, workflow)


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/classifiers.smk"
include: "workflow/rules/concepts.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/socrat.smk"
include: "workflow/rules/leaderboard.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/estimate.smk"


onstart:
    startup.on_start(workflow)


for target, files in TARGETS.items():

    rule:
        name:
            target
        input:
            files,


rule all:
    default_target: True
    input:
        [TARGETS[name] for name, stage in STAGES.items() if stage.in_all],
        rules.page.output,

"""The benchmark, from raw data to tables. docs/benchmark.md says how to run and configure it."""

import sys

from snakemake.utils import min_version

min_version("9.0")
sys.path.insert(0, workflow.basedir)

from workflow import startup

plan = startup.prepare(config, workflow)
import_path = list(sys.path)


include: "workflow/rules/common.smk"
include: "workflow/rules/functions.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/concepts.smk"
include: "workflow/paper/rules.smk"
include: "workflow/leaderboard/rules.smk"
include: "workflow/shortcuts/rules.smk"
include: "workflow/readability/rules.smk"
include: "workflow/socrat/rules.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/estimate.smk"


# Snakemake adds each included file's folder, where a study's modules would hide others.
sys.path[:] = import_path


onstart:
    startup.on_start(workflow)


for target, outputs in STAGES.targets.items():

    rule:
        name:
            target
        input:
            files_of(*outputs),
            [f"{OUT}/{file}" for stage in STAGES if target == stage.name for file in stage.further_files],


rule all:
    default_target: True
    input:
        [getattr(rules, stage.name).input for stage in STAGES if stage.in_all],
        rules.page.output,

"""The benchmark, from raw data to tables. docs/benchmark.md says how to run and configure it."""

import sys

from snakemake.utils import min_version

min_version("9.0")
sys.path.insert(0, workflow.basedir)

from workflow import launch

plan = launch.prepare(config, workflow)
settings = plan.settings
OUT = f"results/{settings['scale']}"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/classifiers.smk"
include: "workflow/rules/concepts.smk"
include: "workflow/rules/words.smk"
include: "workflow/rules/report.smk"


onstart:
    launch.check_before_jobs(plan, OUT)


rule paper_tables:
    """The paper's own tables and plots."""
    localrule: True
    input:
        rules.page.output,
        rules.questionnaire.output,


rule all:
    localrule: True
    default_target: True
    input:
        rules.paper_tables.input,

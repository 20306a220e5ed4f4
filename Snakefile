"""The benchmark, from raw data to tables. docs/benchmark.md says how to run and configure it."""

import sys

from snakemake.utils import min_version

min_version("9.0")
sys.path.insert(0, workflow.basedir)

from workflow import availability, launch
from workflow.evidence.plan import EvidencePlan

plan = launch.prepare(config, workflow)
settings = plan.settings
OUT = f"results/{settings['scale']}"
WANTED = launch.decided(workflow, "STAGES", lambda: launch.wanted_stages(settings, OUT))
MISSING = launch.decided(workflow, "MISSING", lambda: availability.missing(settings, WANTED))
evidence_plan = EvidencePlan(settings, MISSING["edits"])


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/classifiers.smk"
include: "workflow/rules/concepts.smk"
include: "workflow/rules/words.smk"
include: "workflow/rules/evidence.smk"
include: "workflow/rules/socrat.smk"
include: "workflow/rules/report.smk"


onstart:
    launch.check_before_jobs(plan, OUT, WANTED)
    launch.lift_rate_limit(workflow)


rule paper_tables:
    """The paper's own tables and plots."""
    localrule: True
    input:
        rules.page.output,
        rules.questionnaire.output,


rule evidence:
    """Seeds, controls, the real model and ground truth: which of the paper's claims hold."""
    localrule: True
    input:
        rules.page.output,


rule socrat:
    """SOCRAT's experiments on black boxes, and both papers' methods on the same reviews."""
    localrule: True
    input:
        rules.page.output,


rule all:
    localrule: True
    default_target: True
    input:
        rules.paper_tables.input,
        rules.evidence.input,
        rules.socrat.input,

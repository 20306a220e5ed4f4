"""The stages of `all`. Where two have the same job or measure, it belongs to the earlier."""

from workflow.experiments.evidence import EVIDENCE
from workflow.experiments.paper import PAPER_TABLES
from workflow.experiments.socrat import SOCRAT

STAGES = {stage.name: stage for stage in (PAPER_TABLES, EVIDENCE, SOCRAT)}
STAGE_OF = {output: stage for stage in STAGES.values() for output in stage.outputs}

"""The stages. Where two have the same job or measure, it belongs to the earlier."""

from workflow.experiments.budgets import BUDGETS
from workflow.experiments.evidence import EVIDENCE
from workflow.experiments.leaderboard import LEADERBOARD
from workflow.experiments.paper import PAPER_TABLES
from workflow.experiments.socrat import SOCRAT

STAGES = {stage.name: stage for stage in (PAPER_TABLES, EVIDENCE, SOCRAT, BUDGETS, LEADERBOARD)}
STAGE_OF = {output: stage for stage in STAGES.values() for output in stage.outputs}
OUTPUTS_OF_ALL = [output for output, stage in STAGE_OF.items() if stage.in_all]

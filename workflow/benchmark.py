"""The list of studies. Nothing but the entry points imports it."""

from workflow.config.fields import Json
from workflow.config.loading import load
from workflow.leaderboard.config import LeaderboardConfig
from workflow.leaderboard.stage import LEADERBOARD
from workflow.paper.config import PaperConfig
from workflow.paper.stages import BUDGETS, EVIDENCE_STAGES, PAPER_TABLES
from workflow.readability.config import ReadabilityConfig
from workflow.readability.stage import READABILITY
from workflow.shortcuts.config import ShortcutsConfig
from workflow.shortcuts.stage import SHORTCUTS
from workflow.socrat.config import SocratConfig
from workflow.socrat.stage import SOCRAT
from workflow.stages import Stages

STAGES = Stages(
    # A job that two stages need belongs to the earlier.
    (PAPER_TABLES, *EVIDENCE_STAGES, SOCRAT, BUDGETS, LEADERBOARD, READABILITY, SHORTCUTS),
    page_order=(
        PAPER_TABLES,
        *EVIDENCE_STAGES,
        BUDGETS,
        LEADERBOARD,
        READABILITY,
        SHORTCUTS,
        SOCRAT,
    ),
)


class BenchmarkConfig(
    PaperConfig, LeaderboardConfig, ReadabilityConfig, ShortcutsConfig, SocratConfig
):
    """Every key of config/paper.yaml."""


def load_config(scale: str, overrides: Json) -> BenchmarkConfig:
    """Return a scale's config with the user's overrides, or raise `InputError`."""
    return load(BenchmarkConfig, scale, overrides)

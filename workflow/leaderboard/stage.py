"""The stage `leaderboard`: its tables and figure."""

from workflow.concepts.plan import StageRuns
from workflow.leaderboard.config import LeaderboardConfig
from workflow.leaderboard.plan import EDITS, WORD_SCORES, jobs_of
from workflow.stages import PageSection, Stage, cost_table, figure, table


def _scores(stage: StageRuns) -> list[str]:
    return jobs_of(stage.catalogue).records


def _audits(stage: StageRuns) -> list[str]:
    return [f"audit-{task}" for task in jobs_of(stage.catalogue).test]


def _word_scores(stage: StageRuns) -> list[str]:
    if jobs_of(stage.catalogue).no_word_scores:
        return []
    planted = [f"data-{stage.config.sentiment_data}"] * stage.catalogue.planted_rationales
    return [WORD_SCORES, f"task-{EDITS}", "study-human", *planted]


_OUTPUTS = (
    table("leaderboard.tables.leaderboard", _scores),
    figure("leaderboard.figure.leaderboard_audit", _scores, _audits),
    table("leaderboard.tables.leaderboard_tasks", _scores, folded=True),
    table("leaderboard.tables.leaderboard_search", _scores, folded=True),
    table("leaderboard.word_table.word_scores", _word_scores, folded=True),
    cost_table("leaderboard_cost"),
)
LEADERBOARD = Stage(
    "leaderboard",
    LeaderboardConfig,
    "workflow.leaderboard.results.LeaderboardResults",
    (PageSection("ranking", "Which method to trust", _OUTPUTS),),
    keys=("leaderboard",),
    describe=lambda catalogue: jobs_of(catalogue).describe(),
)

"""The stage `leaderboard`: its outputs."""

from workflow.experiments.experiment import Experiment, Feed, Stage

_OUTPUTS = ("leaderboard", "leaderboard_audit", "leaderboard_tasks", "leaderboard_search")
LEADERBOARD = Stage(
    "leaderboard",
    (Experiment("leaderboard", lambda _: [], tuple(map(Feed, (*_OUTPUTS, "word_scores")))),),
    plan_record="plan_leaderboard",
    summaries=("leaderboard_cost",),
    unused_keys=("evidence", "socrat", "budgets"),
)

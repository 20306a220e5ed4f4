"""The word scores of `explain` beside the usual ones."""

from workflow.leaderboard.plan import WORD_SCORES
from workflow.leaderboard.results import LeaderboardResults
from workflow.report.intervals import stratified_mean
from workflow.report.table import Cell, Number, Table

_LABELS = {
    "explain": "explain",
    "explain_reliance": "explain --method reliance",
    "integrated_gradients": "Integrated gradients",
    "gradient_norm": "Gradient norm",
    "leave_one_out": "Leave-one-out",
    "random": "Random",
}
_MEASURES = {"deletion": "Deletion", "average_precision": "Average precision"}


def word_scores(results: LeaderboardResults) -> Table:
    header, reason = ["Word scores", *_MEASURES.values()], results.plan["no_word_scores"]
    if reason or not (scores := results.measures.where(experiment=WORD_SCORES)):
        caption = f"They were not scored, as {reason or 'no classifier could be explained'}."
        return Table("Word scores", results.caption(caption), header, [])
    rows: list[list[Cell]] = []
    for name, label in _LABELS.items():
        found = (stratified_mean([(1, scores.where(method=name).values(key))]) for key in _MEASURES)
        rows.append([label, *(Number(own[0], ".2f", interval=own[1:]) for own in found)])
    reviews = "Yelp-HAT's reviews (Sen et al., 2020), and the words that people marked in them"
    if results.plan["generated_edits"]:
        reviews = "generated reviews, and their planted words"
    caption = (
        f"The leaderboard's classifiers of reviews, on {reviews}. Deletion is the fall in the "
        "prediction's log-odds when a text loses the fifth of its words that score highest. "
        "Average precision is for the marked words. Higher is better in both. Brackets are 95% "
        "intervals over classifiers, on the same texts."
    )
    return Table("Word scores", results.caption(caption), header, rows)

"""The leaderboard's figure: the methods seed by seed, and the oracle as it is corrupted."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workflow.leaderboard.plan import CONTROLS, DAS, LOOKUP, ORACLE
from workflow.leaderboard.results import KIND_LABELS, LeaderboardResults
from workflow.leaderboard.tables import ranked
from workflow.report.figure import CaptionedFigure

# Each panel's title, its axis, and where the intact oracle stands on that.
_CORRUPTIONS = {
    "mixed": ("Mixed", "share of another concept", 0),
    "noisy": ("Noisy", "length of the noise", 0),
    "duplicated": ("Duplicated", "share replaced by the first", 0),
    "repeated": ("Cheating: repeated", "copies fill the free places", 0),
    "inflated": ("Cheating: inflated", "times the removal", 1),
}
_LINES = {
    "shapes": ("#0072B2", "o"),
    "planted": ("#D55E00", "s"),
    "shortcut": ("#009E73", "^"),
    "context": ("#E69F00", "D"),
}


def leaderboard_audit(results: LeaderboardResults) -> CaptionedFigure:
    seeds = min(results.config.leaderboard.audit_seeds, results.config.leaderboard.seeds)
    caption = (
        "Left: each method's causal score with its 95% interval; a tick is the score of one seed, "
        "and grey marks the references and the controls. Right: the oracle's score as it is "
        f"corrupted, on the test tasks' first {'seed' if seeds == 1 else f'{seeds} seeds'}. A "
        "shortcut is a single factor, so it has no second concept to lose by duplication."
    )
    return CaptionedFigure(results.caption(caption), lambda: _draw(results))


def audit_scores(results: LeaderboardResults, kind: str) -> dict[tuple[str, float], float]:
    """Return the mean score at each corruption and level, over the tasks of a kind that count."""
    tasks = [task for task, own in results.counted.items() if own == kind]
    rows, scores = results.measures.where(experiment="leaderboard_audit", dataset=tasks), {}
    for version in rows.groups("method"):
        _, corruption, level = version.key("method").split("_")
        scores[corruption, float(level)] = version.mean("causal_score") or 0
    return scores


def _draw(results: LeaderboardResults) -> Figure:
    figure = Figure((12, 4.8), layout="constrained")
    layout = [
        ["methods", "mixed", "noisy", "duplicated"],
        ["methods", "repeated", "inflated", "key"],
    ]
    panels = figure.subplot_mosaic(layout, width_ratios=[2, 1, 1, 1])  # type: ignore[arg-type]
    _methods(panels["methods"], results)
    for corruption, (title, axis, intact) in _CORRUPTIONS.items():
        axes = panels[corruption]
        for kind in results.kinds():
            scores, (colour, marker) = audit_scores(results, kind), _LINES[kind]
            label = KIND_LABELS[kind]
            line = {float(intact): scores["none", 0]} if scores else {}
            line |= {level: score for (name, level), score in scores.items() if name == corruption}
            axes.plot(list(line), list(line.values()), color=colour, marker=marker, label=label)
        axes.set(xlabel=axis, ylim=(-0.03, 1.03))
        axes.set_title(title, fontsize=10)
    panels["repeated"].set_xticks([0, 1], ["no", "yes"])
    for name in ("mixed", "repeated"):
        panels[name].set_ylabel("The oracle's score")
    panels["key"].legend(*panels["mixed"].get_legend_handles_labels(), loc="center", frameon=False)
    panels["key"].set_axis_off()
    for axes in panels.values():
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _methods(axes: Axes, results: LeaderboardResults) -> None:
    names = ranked(results)
    for place, name in enumerate(names):
        scores, kinds = results.scores(name), results.kinds(name)
        colour = "0.45" if name in (ORACLE, DAS, LOOKUP, *CONTROLS) else "k"
        if results.of(name).notes("failed") or not (score := results.overall(scores, kinds)):
            continue
        axes.plot((max(0, score[1]), score[2]), [place, place], color=colour)
        axes.plot(score[0], place, "o", color=colour, markersize=5, clip_on=False)
        for _, of_seed in scores.groupby("seed"):
            if alone := results.overall(of_seed, kinds):
                axes.plot(alone[0], place, "|", color="#CC79A7", markersize=11, clip_on=False)
    axes.set_yticks(range(len(names)), list(map(results.label, names)))
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xlabel="Causal score")
    axes.grid(axis="y", color="0.92")

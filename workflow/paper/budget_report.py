"""The tables and plots of the stage `budgets`."""

from itertools import cycle
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from workflow.evaluation.measures import MEASURES, titles
from workflow.paper.budget_sweeps import Sweep, lead_at, sweep_of
from workflow.paper.experiments import PAPER_BASELINES, WEIGHTED
from workflow.paper.results import BudgetResults
from workflow.report.figure import CaptionedFigure
from workflow.report.intervals import Estimate
from workflow.report.table import Cell, Number, Table

_SHOWN = ("racc", "ace", "delta_acc", "erased_effect", "largest_cosine")
# Okabe and Ito's colours and a brown, with shapes that tell the lines apart without them.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777"),
    "#8C510A",
)
_MARKERS = "osD^vPX*h"


def steps(results: BudgetResults) -> CaptionedFigure:
    caption = (
        f"The measures at each budget, for {results.topic_bert}. {_efforts(results)} Lines join "
        f"the means, and bars span the seeds. {_setting(results)}"
    )
    return CaptionedFigure(results.caption(caption), lambda: _draw_steps(results))


def steps_table(results: BudgetResults) -> Table:
    caption = f"The values in the plot of budgets. {_efforts(results)}"
    return _table(results, "By budget", caption, sweep_of(results.measures, "steps"), "Steps", ",")


def steps_claims(results: BudgetResults) -> Table:
    """The claims about this cell of Table 1, judged anew at each budget."""
    sweep, label = sweep_of(results.measures, "steps"), results.config.method_label
    budgets = sorted(effort.steps for effort in results.config.budgets.steps)
    claims = {
        "has a larger ACE than the paper's baselines": ("ace", PAPER_BASELINES),
        "has a larger ΔAcc than the paper's baselines": ("delta_acc", PAPER_BASELINES),
        **{f"has a larger ACE than {label(name)}": ("ace", (name,)) for name in _controls(sweep)},
    }
    rows: list[list[Cell]] = []
    for claim, (measure, rivals) in claims.items():
        leads = [lead_at(sweep, budget, measure, rivals) for budget in budgets]
        rows.append([f"CausalConcept {claim}", budget_verdict(leads), *map(_lead, leads)])
    caption = (
        f"CausalConcept's lead over the best of its rivals, for {results.topic_bert}, paired by "
        "seed, with 95% intervals over seeds. A verdict needs an interval that excludes 0. "
        f"Where all seeds of a method failed, there is no lead. {_efforts(results)}"
    )
    header = ["Claim", "Verdict", *(f"{budget:,} steps" for budget in budgets)]
    return Table("Claims by budget", results.caption(caption), header, rows)


def budget_verdict(leads: list[Estimate | None]) -> str:
    """Sum up a claim's leads at all budgets. Only an interval that excludes 0 decides."""
    signs = {(lead[1] > 0) - (lead[2] < 0) for lead in leads if lead}
    if not signs:
        return "n/a"
    if signs >= {1, -1}:
        return "depends on the budget"
    answer = {1: "yes", 0: "no clear lead", -1: "no"}[max(signs, key=abs)]
    if len(signs) > 1:
        return f"{answer}, at some budgets"
    return f"{answer}, {'wherever measured' if None in leads else 'at each budget'}"


def _lead(lead: Estimate | None) -> Number:
    value, low, high = lead or (None, 0, 0)
    return Number(value, "+z.3f", interval=(low, high) if low < high else None)


def causal_weight(results: BudgetResults) -> CaptionedFigure:
    caption = (
        f"What the causal loss buys, for {results.topic_bert}. Each point is a mean over seeds, "
        "and a line's ends show their λ_c. ACE is measured in the method's own decoder, and the "
        "erased effect in the real model. The control's directions are random and frozen, "
        f"so its second stage trains its decoder. {_weight_effort(results)} {_setting(results)}"
    )
    return CaptionedFigure(results.caption(caption), lambda: _draw_weights(results))


def causal_weight_table(results: BudgetResults) -> Table:
    caption = f"The values in the plot of λ_c. {_weight_effort(results)}"
    sweep = sweep_of(results.measures, "causal_weight")
    return _table(results, "By weight of the causal loss", caption, sweep, "λ_c", "g")


def _efforts(results: BudgetResults) -> str:
    each = [
        f"{effort.steps:,} steps at a rate of {effort.learning_rate:g} ({_count(effort.seeds)}"
        + ", without " * bool(effort.without)
        + " and ".join(map(results.config.method_label, effort.without))
        + ")"
        for effort in results.config.budgets.steps
    ]
    return f"The budgets are {'; '.join(each)}."


def _weight_effort(results: BudgetResults) -> str:
    sweep = results.config.budgets.causal_weight
    weights = ", ".join(f"{weight:g}" for weight in sorted(sweep.weights))
    return (
        f"λ_c is {weights}, each with {sweep.steps:,} steps at a rate of {sweep.learning_rate:g} "
        f"and {_count(sweep.seeds)}."
    )


def _setting(results: BudgetResults) -> str:
    settings, rows = results.config.budgets, results.config.budget.fit_rows
    return (
        f"Steps have {settings.batch_size} texts out of {f'{rows:,}' if rows else 'all'}, and "
        f"decoders {settings.hidden_units} hidden units."
    )


def _count(seeds: int) -> str:
    return f"{seeds} seed{'s' * (seeds > 1)}"


def _controls(sweep: Sweep) -> list[str]:
    return [name for name in sweep if name.startswith("random")]


def _table(
    results: BudgetResults, title: str, caption: str, sweep: Sweep, varied: str, form: str
) -> Table:
    rows: list[list[Cell]] = []
    for method, points in sweep.items():
        for point, seeds in points.items():
            row: list[Cell] = [results.config.method_label(method), Number(point, form)]
            row += (results.cell(seeds, measure) for measure in _SHOWN)
            rows.append([*row, Number(len(seeds.values("failed")), "d")])
    caption += " Square brackets span the seeds that did not fail."
    header = ["Method", varied, *titles(_SHOWN), "Failed seeds"]
    return Table(title, results.caption(caption), header, rows, grouped=1)


def _draw_steps(results: BudgetResults) -> Figure:
    figure, sweep = Figure((11, 4.4), layout="constrained"), sweep_of(results.measures, "steps")
    for axes, measure in zip(figure.subplots(1, 4), _SHOWN, strict=False):
        for (method, points), colour, marker in zip(
            sweep.items(), cycle(_COLOURS), cycle(_MARKERS), strict=False
        ):
            found = {at: values for at, runs in points.items() if (values := runs.values(measure))}
            axes.plot(
                list(found),
                list(map(fmean, found.values())),
                color=colour,
                marker=marker,
                linestyle="--" if method in _controls(sweep) else "-",
                linewidth=2.6 if method == "causalconcept" else 1.2,
                label=results.config.method_label(method),
            )
            ends = [list(map(end, found.values())) for end in (min, max)]
            axes.vlines(list(found), *ends, color=colour, linewidth=1)
        budgets = [effort.steps for effort in results.config.budgets.steps]
        axes.set(xscale="log", xlabel="Steps", title=MEASURES[measure].title)
        axes.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
        axes.xaxis.set_minor_locator(NullLocator())
        _style(axes, measure)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def _draw_weights(results: BudgetResults) -> Figure:
    figure = Figure((11, 4.4), layout="constrained")
    panels = {"ace": "ACE, in the decoder", "erased_effect": "Erased effect, in the real model"}
    for axes, (measure, title) in zip(
        figure.subplots(1, 2, sharey=True), panels.items(), strict=True
    ):
        for method, colour, marker in zip(WEIGHTED, _COLOURS, _MARKERS, strict=False):
            points = {
                weight: (fmean(runs.values("racc")), fmean(values))
                for weight, runs in sweep_of(results.measures, "causal_weight")[method].items()
                if (values := runs.values(measure))
            }
            label = results.config.method_label(method)
            axes.plot(*zip(*points.values(), strict=True), color=colour, marker=marker, label=label)
            # Points may nearly coincide, so the ends' labels go to opposite sides.
            for end, side, align in ((min, 5, "left"), (max, -5, "right")):
                if (weight := end(points, default=None)) is not None:
                    place = {"xytext": (side, 5), "textcoords": "offset points", "ha": align}
                    axes.annotate(f"{weight:g}", points[weight], color=colour, **place)
        axes.set(title=title, xlabel="RAcc")
        axes.margins(0.07, 0.1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _style(axes, measure)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _style(axes: Axes, measure: str) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.9")
    if measure != "racc":
        axes.set_ylim(bottom=0)
    if measure in ("racc", "delta_acc"):
        axes.yaxis.set_major_formatter(PercentFormatter(1))

"""The measures of the stage `budgets`, by method and by the value that was varied."""

from collections import defaultdict
from statistics import fmean

from workflow.report.measures import Measures

# For each method, the rows of its seeds at each value.
Sweep = dict[str, dict[float, Measures]]


def sweep_of(measures: Measures, experiment: str) -> Sweep:
    """Split names like `conceptshap_s938` and `random_w7.2`."""
    sweep: Sweep = defaultdict(dict)
    for rows in measures.where(experiment=experiment, exported=True).groups("method"):
        method, _, varied = rows.key("method").rpartition("_")
        sweep[method][int(varied[1:]) if experiment == "steps" else float(varied[1:])] = rows
    return sweep


def mean_of(rows: Measures, measure: str) -> float | None:
    return fmean(values) if (values := rows.values(measure)) else None


def lead_at(sweep: Sweep, steps: float, measure: str, rivals: tuple[str, ...]) -> float | None:
    """Return CausalConcept's lead, or None where a fit failed, which is no lead for either side."""
    fitted = {
        name: mean_of(points[steps], measure) for name, points in sweep.items() if steps in points
    }
    ours, theirs = fitted.get("causalconcept"), [fitted[name] for name in rivals if name in fitted]
    if ours is None or not theirs or None in theirs:
        return None
    return ours - max(mean or 0 for mean in theirs)

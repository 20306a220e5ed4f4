"""The measures of the stage `budgets`, by method and by the value that was varied."""

from collections import defaultdict
from statistics import fmean

from workflow.report.intervals import Estimate, stratified_mean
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


def lead_at(sweep: Sweep, steps: float, measure: str, rivals: tuple[str, ...]) -> Estimate | None:
    """Return CausalConcept's lead over the best rival, with its interval, paired by seed.

    It is None if all seeds of a method failed, which is no lead for either side.
    """
    fitted = {
        name: points[steps].where(measure=measure).by("seed")
        for name, points in sweep.items()
        if steps in points
    }
    if "causalconcept" not in fitted:
        return None
    leads = [(fitted["causalconcept"] - fitted[name]).dropna() for name in rivals if name in fitted]
    if not leads or any(lead.empty for lead in leads):
        return None
    return min(stratified_mean([(1, lead.tolist())]) for lead in leads)

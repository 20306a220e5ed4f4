"""The records of the stage `budgets`, by method and by the setting that is varied."""

from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

from workflow.report.results import RunResult, StageResults

# For each method, its seeds at each value of the setting that is varied.
Sweep = dict[str, dict[float, list[RunResult]]]


class BudgetResults(StageResults):
    run_steps = ("fit", "evaluate")

    @property
    def by_steps(self) -> Sweep:
        return self._sweep("steps", lambda run: run["budget"]["steps"])

    @property
    def by_weight(self) -> Sweep:
        return self._sweep("causal_weight", lambda run: run["options"]["causality"])

    @property
    def setting(self) -> str:
        settings, rows = self.config.budgets, self.config.budget.fit_rows
        return (
            f"Steps have {settings.batch_size} texts out of {f'{rows:,}' if rows else 'all'}, and "
            f"decoders {settings.hidden_units} hidden units."
        )

    def _sweep(self, experiment: str, varied: Callable[[RunResult], float]) -> Sweep:
        sweep: Sweep = defaultdict(lambda: defaultdict(list))
        for run in self.runs(experiment):
            sweep[run["base_method"]][varied(run)].append(run)
        return sweep

    def _seeds(self) -> str:
        return f"seeds from {self.config.seed}"


def measured(runs: list[RunResult], measure: str) -> list[float]:
    return [run[measure] for run in runs if "failed" not in run]


def mean_of(runs: list[RunResult], measure: str) -> float | None:
    return fmean(values) if (values := measured(runs, measure)) else None


def lead_at(sweep: Sweep, budget: float, measure: str, rivals: tuple[str, ...]) -> float | None:
    """CausalConcept's lead. None where a fit has failed, which is no lead for either side."""
    fitted = [runs for name in rivals if (runs := sweep.get(name, {}).get(budget))]
    means = [mean_of(runs, measure) for runs in fitted]
    ours = mean_of(sweep.get("causalconcept", {}).get(budget, []), measure)
    theirs = [mean for mean in means if mean is not None]
    return None if ours is None or not theirs or None in means else ours - max(theirs)

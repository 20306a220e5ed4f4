"""What the paper's measures owe to the training budget and to λ_c: the stage `budgets`."""

from collections.abc import Iterator

from workflow.config.budgets import Effort
from workflow.config.methods import Budget
from workflow.evaluation.measures import DECODER, ERASURE, measures_of
from workflow.experiments.catalogue import Catalogue
from workflow.experiments.experiment import Experiment, Feed, Stage
from workflow.experiments.paper import topic_bert
from workflow.experiments.runs import Run
from workflow.jobs.sources import class_fields

WEIGHTED = ("causalconcept", "random")
_MEASURES = measures_of(DECODER, ERASURE)


def _steps(catalogue: Catalogue) -> list[Run]:
    settings = catalogue.config.budgets
    return [
        run
        for effort in sorted(settings.steps, key=lambda effort: effort.steps)
        for method in settings.methods
        if method not in effort.without
        for run in _runs(catalogue, method, f"s{effort.steps}", effort)
    ]


def _causal_weight(catalogue: Catalogue) -> list[Run]:
    sweep = catalogue.config.budgets.causal_weight
    return [
        run
        for method in WEIGHTED
        for weight in sorted(sweep.weights)
        for run in _runs(catalogue, method, f"w{weight:g}", sweep, causality=weight)
    ]


def _runs(
    catalogue: Catalogue, method: str, suffix: str, effort: Effort, **options: float
) -> Iterator[Run]:
    """Table 1's runs of a method for BERT on the topic data, renamed and with another budget."""
    settings, name = catalogue.config.budgets, f"{method}_{suffix}"
    changes = effort.model_dump(include={"steps", "learning_rate"})
    changes |= settings.model_dump(include={"batch_size", "engine"})
    for run in catalogue.grid(topic_bert(catalogue), [method], effort.seeds):
        if "hidden_units" in (class_fields(run.class_path) or ()):
            options["hidden_units"] = settings.hidden_units
        yield run.model_copy(
            update={
                "name": run.name.replace(f"-{method}-n", f"-{name}-n"),
                "method": name,
                "base_method": method,
                "options": run.options | options,
                "budget": Budget(**run.budget.dump() | changes),
            }
        )


BUDGETS = Stage(
    "budgets",
    (
        Experiment(
            "steps",
            _steps,
            tuple(Feed(name, _MEASURES) for name in ("steps", "steps_table", "steps_claims")),
        ),
        Experiment(
            "causal_weight",
            _causal_weight,
            tuple(Feed(name, _MEASURES) for name in ("causal_weight", "causal_weight_table")),
        ),
    ),
    plan_record="plan_budgets",
    summaries=("budgets_cost",),
    unused_keys=("leaderboard", "evidence", "socrat"),
    in_all=False,
)

"""The stage `readability`: its classifiers and its tables."""

from collections.abc import Iterator
from itertools import product

from workflow.concepts.plan import StageRuns
from workflow.config.fields import Json
from workflow.data import locations
from workflow.readability.config import ReadabilityConfig
from workflow.stages import PageSection, Stage, cost_table, table
from workflow.tasks.plan import data_records, in_topic_data, task, task_seeds

METHODS = {
    "knockout": "Knockout",
    "reliance": "Reliance",
    "lookup": "Word list",
    "random": "Random words",
}


def tasks(config: ReadabilityConfig) -> dict[str, Json]:
    """Return the settings of each classifier's job, by name. A flawed one has a `flaw`."""
    own, rows, found = config.readability, config.readability.rows.dump(), {}
    corpora = {"topic": in_topic_data(config)}
    for name, file, labels in (
        ("cebab", locations.cebab_file(config), ["negative", "positive"]),
        ("toxicity", locations.toxicity_file(config), ["harmless", "toxic"]),
    ):
        if not locations.why_missing(config, [file]):
            corpora[name] = {"corpus": name, "labels": labels}
    for name, case in own.cases.items():
        if case and case.corpus in corpora:
            sizes = rows | {"fit": 2 * own.rows.fit} | ({"train": 0} if case.fine_tuned else {})
            seeds = task_seeds(config, 1, own.development)
            settings = task("natural", own.development, seeds, sizes, case.model)
            found[name] = settings | corpora[case.corpus]
    for corpus, flaw in product(own.flawed.corpora, own.flawed.flaws):
        if corpus in corpora:
            seeds = task_seeds(config, own.flawed.seeds, own.development)
            settings = task("shortcut", own.development, seeds, rows, own.flawed.model)
            found[f"{corpus}_{flaw}"] = settings | corpora[corpus] | {"flaw": flaw}
    return {name: settings | {"precision": config.precision} for name, settings in found.items()}


def _records(stage: StageRuns) -> Iterator[str]:
    for name, settings in tasks(stage.config).items():
        yield from data_records(stage.config, settings)
        yield f"task-readability-{name}"
        yield from (f"readability-{name}-{method}" for method in METHODS)


_OUTPUTS = (
    table("readability.tables.readability", _records),
    table("readability.tables.readability_models", _records, folded=True),
    cost_table("readability_cost"),
)
READABILITY = Stage(
    "readability",
    ReadabilityConfig,
    "workflow.readability.results.ReadabilityResults",
    (PageSection("reading", "Whether a person can use the concepts", _OUTPUTS),),
    keys=("readability",),
    describe=lambda catalogue: {"tasks": list(tasks(catalogue.config))},
    in_all=False,
)

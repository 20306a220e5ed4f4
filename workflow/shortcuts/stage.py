"""The stage `shortcuts`: its cases and its tables."""

from collections.abc import Iterator
from itertools import product

from workflow.concepts.catalogue import Catalogue
from workflow.concepts.plan import StageRuns
from workflow.config.fields import Json
from workflow.data import locations
from workflow.shortcuts.config import ShortcutsConfig
from workflow.stages import PageSection, Stage, cost_table, table
from workflow.tasks.flaws import SOUND
from workflow.tasks.plan import data_records, in_topic_data, task, task_seeds

TWEETS = "toxicity"


def task_settings(config: ShortcutsConfig, corpus: str, model: str, flaw: str) -> Json:
    own = config.shortcuts
    classifier, seeds = own.models[model], task_seeds(config, own.seeds, own.development)
    assert classifier is not None
    if corpus == TWEETS:
        assert own.identity is not None
        settings = task("natural", own.development, seeds, own.identity.rows.dump(), classifier)
        named = {"corpus": TWEETS, "labels": ["harmless", "toxic"]}
        return settings | named | {"precision": config.precision}
    in_cebab = {"flaw": flaw, "labels": ["negative", "positive"], "corpus": "cebab"}
    planted = in_cebab if corpus == "cebab" else in_topic_data(config, flaw=flaw)
    settings = task("shortcut", own.development, seeds, own.rows.dump(), classifier)
    return settings | planted | {"same_rows": True, "precision": config.precision}


def cases(catalogue: Catalogue[ShortcutsConfig]) -> list[Json]:
    """Return the wildcards of each case. Every seed also has a sound model, with no flaw."""
    config, own = catalogue.config, catalogue.config.shortcuts
    lacks_cebab = locations.why_missing(config, [locations.cebab_file(config)])
    corpora = [name for name in own.corpora if name != "cebab" or not lacks_cebab]
    grid = product(
        task_seeds(config, own.seeds, own.development),
        [config.topic_data if name == "topic" else name for name in corpora],
        [name for name, model in own.models.items() if model],
        [SOUND, *own.flaws],
    )
    return [dict(zip(("seed", "corpus", "model", "flaw"), case, strict=True)) for case in grid]


def identity_cases(catalogue: Catalogue[ShortcutsConfig]) -> list[Json]:
    config, own = catalogue.config, catalogue.config.shortcuts
    files = [locations.toxicity_file(config), locations.hatecheck_file(config)]
    if not own.identity or locations.why_missing(config, files):
        return []
    seeds = task_seeds(config, own.seeds, own.development)
    return [{"model": own.identity.model, "seed": seed} for seed in seeds]


def _records(stage: StageRuns) -> Iterator[str]:
    for case in cases(stage.catalogue):
        settings = task_settings(stage.config, case["corpus"], case["model"], case["flaw"])
        yield from data_records(stage.config, settings)
        yield "flawed-{corpus}-{model}-{flaw}".format(**case)
        yield "shortcut-{corpus}-{model}-{flaw}-seed{seed}".format(**case)


def _identity_records(stage: StageRuns) -> Iterator[str]:
    for case in identity_cases(stage.catalogue):
        yield f"flawed-{TWEETS}-{case['model']}-{SOUND}"
        yield "identity-{model}-seed{seed}".format(**case)


_OUTPUTS = (
    table("shortcuts.tables.shortcut_warnings", _records),
    table("shortcuts.tables.shortcut_ranks", _records),
    table("shortcuts.tables.shortcut_repairs", _records),
    table("shortcuts.tables.shortcut_worst_groups", _records),
    table("shortcuts.tables.shortcut_identity", _identity_records),
    cost_table("shortcuts_cost"),
)
SHORTCUTS = Stage(
    "shortcuts",
    ShortcutsConfig,
    "workflow.shortcuts.results.ShortcutResults",
    (PageSection("shortcuts", "Finding and repairing flaws", _OUTPUTS),),
    keys=("shortcuts",),
    describe=lambda catalogue: {"cases": cases(catalogue), "identity": identity_cases(catalogue)},
    in_all=False,
)

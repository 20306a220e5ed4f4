"""The shortcut benchmark's config. docs/benchmark.md describes its keys."""

from typing import Literal

from causalconcept.errors import InputError
from workflow.config.classifiers import Classifier
from workflow.config.fields import Count, Name, Section, Sweep
from workflow.config.schema import Config
from workflow.tasks.flaws import FlawKind


class Rows(Section):
    train: Count
    fit: Count  # the texts that `explain` and `repair` get, without labels
    test: Count


class Shortcuts(Section):
    seeds: Count
    development: bool
    flaws: Sweep[FlawKind]
    corpora: Sweep[Literal["topic", "cebab"]]
    rows: Rows
    models: dict[Name, Classifier | None]


class ShortcutsConfig(Config):
    shortcuts: Shortcuts

    def check(self) -> None:
        super().check()
        if not any(self.shortcuts.models.values()):
            raise InputError("Every entry of shortcuts.models is null; keep at least one.")

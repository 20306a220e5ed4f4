"""The shortcut benchmark's config. docs/benchmark.md describes its keys."""

from typing import Literal

from causalconcept.errors import InputError
from workflow.config.classifiers import Classifier
from workflow.config.fields import Count, Name, Section, Sweep
from workflow.config.schema import Config
from workflow.tasks.flaws import EditKind, FlawKind


class Rows(Section):
    train: Count
    fit: Count  # the texts that `explain` and `repair` get
    test: Count


class Identity(Section):
    model: Name
    rows: Rows


class Shortcuts(Section):
    seeds: Count
    development: bool
    flaws: Sweep[Literal[FlawKind, EditKind]]
    corpora: Sweep[Literal["topic", "cebab"]]
    rows: Rows
    identity: Identity | None = None
    models: dict[Name, Classifier | None]


class ShortcutsConfig(Config):
    shortcuts: Shortcuts

    def check(self) -> None:
        super().check()
        if not any(self.shortcuts.models.values()):
            raise InputError("Every entry of shortcuts.models is null; keep at least one.")
        if (identity := self.shortcuts.identity) and not self.shortcuts.models.get(identity.model):
            raise InputError("shortcuts.identity.model is none of shortcuts.models; correct it.")

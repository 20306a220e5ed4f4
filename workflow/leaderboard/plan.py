"""The leaderboard's tasks, methods and jobs, from the config alone."""

import hashlib
import json
from functools import cache
from itertools import product

from workflow import PUBLISHED, ROOT
from workflow.concepts.catalogue import Catalogue, confounded_name
from workflow.config.fields import Json
from workflow.data import locations
from workflow.leaderboard.config import LeaderboardConfig, SearchSpace, Tasks
from workflow.tasks.plan import data_records, in_topic_data, task, task_seeds

ORACLE, LOOKUP, DAS, CONTROLS = "oracle", "lookup", "das", ("random", "random_mixture")
# The kinds of task, which count equally in the score. `EDITS` is only for `WORD_SCORES`.
KINDS, EDITS = ("shapes", "planted", "shortcut", "context"), "edits"
WORD_SCORES = "word_scores"
PUBLISHED_ROWS = "leaderboard.json"
_REFERENCES: Json = {
    ORACLE: {
        "label": "Oracle",
        "class": "workflow.leaderboard.oracle.Oracle",
        "options": {},
        "layer": 0,
        "search": [{"weight_decay": 1e-4}, {"localized": True}],
    },
    DAS: {
        "label": "DAS",
        "class": "workflow.leaderboard.das.Das",
        "options": {},
        "layer": None,
        "search": [{"learning_rate": 3e-3}, {"learning_rate": 3e-2}],
    },
    LOOKUP: {
        "label": "Word list",
        "class": "workflow.leaderboard.lookup.Lookup",
        "options": {},
        "layer": 0,
        "search": [{"least_texts": 5}, {"least_texts": 20}],
    },
}


class LeaderboardJobs:
    """`tasks` and `methods` hold their jobs' settings. `published` stands in for other rows."""

    def __init__(self, catalogue: Catalogue[LeaderboardConfig]) -> None:
        self._catalogue, self.config = catalogue, catalogue.config
        board = self.config.leaderboard
        self.development = self._tasks(board.development, development=True)
        self.test = self._tasks(board.test, development=False)
        self.tasks = self.development | self.test | self._edits()
        self.methods = self._methods()
        self.entry: str | None = None
        self.published: Json = {}
        self.counted: list[str] = []
        if entry := self.config.entry:
            self.entry = entry.key
            self.published, self.counted = self._published()
            # The oracle runs here too, to show that these classifiers are like the published ones.
            for name in self.published.keys() - {ORACLE}:
                self.methods.pop(name, None)
            self.methods[self.entry] = {
                "label": entry.name,
                "class": f"{entry.module}.{entry.name}",
                "folder": entry.folder,
                "options": {},
                "layer": None,
                "search": [],
            }

    def protocol(self, task: str) -> Json:
        """Return how every method is run on a task."""
        board, images = self.config.leaderboard, self.tasks[task]["kind"] == "shapes"
        depth = board.encoder.layer
        assert isinstance(depth, int)
        return {
            "modality": "images" if images else "text",
            "layers": ["last"] if images else board.layers,
            # Where `explain` splits a model.
            "usual_layer": "last" if images else max(1, round(depth / 3)),
            "budget": (board.image_budget if images else board.text_budget).dump(),
            "n_concepts": self.config.n_concepts,
            "match_rows": board.rows.match,
            "seeds": self.tasks[task]["seeds"],
            "precision": "fp32",
        }

    def searches(self, method: str, task: str) -> list[str]:
        """Return the records that choose a method's settings for a test task."""
        kind = self.tasks[task]["kind"]
        alike = (name for name, own in self.development.items() if own["kind"] == kind)
        return [f"search-{method}-{name}" for name in alike]

    @property
    def no_word_scores(self) -> str | None:
        lacking = "there are no reviews to train on" if EDITS not in self.tasks else None
        return lacking or self._catalogue.missing_rationales

    @property
    def records(self) -> list[str]:
        scored = self.development | self.test
        names = [f"task-{task}" for task in scored]
        names += (name for own in scored.values() for name in data_records(self.config, own))
        for step, tasks in (("search", self.development), ("score", self.test)):
            pairs = product(self.methods, tasks)
            names += (f"{step}-{m}-{t}" for m, t in pairs if applies(m, tasks[t]["kind"]))
        return names

    def entry_files(self, method: str) -> list[str]:
        """Return the files of a user's method, which are no part of a job's code digest."""
        return self.config.entry.files if self.config.entry and method == self.entry else []

    def trial_settings(self, method: str, task: str) -> Json:
        told = {key: value for key, value in self.methods[method].items() if key != "label"}
        # Only the embeddings say which token a position has.
        layers = {"layers": [0]} if method == LOOKUP else {}
        return self.protocol(task) | layers | {"method": told}

    def audit_settings(self, task: str) -> Json:
        told = self.trial_settings(ORACLE, task)
        return told | {"seeds": told["seeds"][: self.config.leaderboard.audit_seeds]}

    def describe(self) -> Json:
        """Return what the report needs to know. Paths on this machine are no part of it."""
        return {
            "labels": {name: method["label"] for name, method in self.methods.items()},
            "tasks": {name: task["kind"] for name, task in self.test.items()},
            "development": list(self.development),
            "generated_edits": self.tasks.get(EDITS, {}).get("theme") is not None,
            "no_word_scores": self.no_word_scores,
            "recipe": self._recipe(),
            "entry": self.entry,
            "published": self.published,
            "published_counted": self.counted,
        }

    def _tasks(self, chosen: Tasks, development: bool) -> dict[str, Json]:
        tasks: dict[str, Json] = {}
        for p_cor in chosen.p_cor:
            canvas, theme = self.config.leaderboard.canvas, "hobbies" if development else "news"
            tasks[confounded_name("shapes", p_cor)] = {"p_cor": p_cor, "canvas": canvas.dump()}
            tasks[confounded_name("planted", p_cor)] = {"p_cor": p_cor, "theme": theme}
        for flaw in chosen.shortcuts:
            tasks[f"shortcut_{flaw}"] = in_topic_data(self.config, flaw=flaw)
        for rule in chosen.contexts:
            tasks[f"context_{rule}"] = in_topic_data(self.config, rule=rule)
        return {
            "dev_" * development + name: self._task(name.partition("_")[0], development) | own
            for name, own in sorted(tasks.items(), key=lambda item: _place(item[0]))
        }

    def _edits(self) -> dict[str, Json]:
        source, files = self.config.leaderboard.edits, [locations.cebab_file(self.config)]
        if source == "generated":
            return {EDITS: self._task(EDITS, False) | {"theme": "reviews", "p_cor": 0.75}}
        available = source and not locations.why_missing(self.config, files)
        return {EDITS: self._task(EDITS, False)} if available else {}

    def _task(self, kind: str, development: bool) -> Json:
        board = self.config.leaderboard
        seeds = task_seeds(self.config, 1 if development else board.seeds, development)
        train_rows = {str(key): rows for key, rows in board.train_rows.items()}[kind]
        rows = {"train": train_rows, "fit": board.rows.fit, "test": board.rows.test}
        return task(
            kind, development, seeds, rows, board.cnn if kind == "shapes" else board.encoder
        )

    def _methods(self) -> dict[str, Json]:
        board = self.config.leaderboard
        methods: dict[str, Json] = {n: _REFERENCES[n] for n in (ORACLE, *board.references)}
        for name, method in self.config.leaderboard_methods.items():
            if name not in board.without:
                own = board.contenders.get(name, SearchSpace())
                methods[name] = {
                    "label": method.label,
                    "class": method.class_path,
                    "options": method.options.dump() | own.options.dump(),
                    "layer": own.layer,
                    "search": [options.dump() for options in own.search],
                }
        return methods

    def _recipe(self) -> str:
        """A digest of all the settings that decide a score, apart from the method's own."""
        told = [(task, self.protocol(name)) for name, task in self.tasks.items() if name != EDITS]
        topic = self.config.datasets[self.config.topic_data].hub_id
        return hashlib.sha256(json.dumps([told, topic], sort_keys=True).encode()).hexdigest()[:16]

    def _published(self) -> tuple[Json, list[str]]:
        """Return the published standings, and the tasks that count in them."""
        file = ROOT / PUBLISHED / self.config.scale / PUBLISHED_ROWS
        stored = json.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}
        same = stored.get("recipe") == self._recipe()
        return (stored["standings"], stored["counted"]) if same else ({}, [])


def applies(method: str, kind: str) -> bool:
    return (method, kind) != (LOOKUP, "shapes")


@cache
def jobs_of(catalogue: Catalogue[LeaderboardConfig]) -> LeaderboardJobs:
    return LeaderboardJobs(catalogue)


def _place(name: str) -> int:
    return KINDS.index(name.partition("_")[0])

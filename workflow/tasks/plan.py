"""The settings and inputs of a task's job, from the config alone."""

from collections.abc import Iterable

from workflow.config.classifiers import Classifier
from workflow.config.fields import Json
from workflow.config.schema import Config

_DEVELOPMENT_SEED = 100


def task_seeds(config: Config, count: int, development: bool) -> list[int]:
    """Development and test tasks share no seed."""
    first = config.seed + _DEVELOPMENT_SEED * development
    return [seed % 2**32 for seed in range(first, first + count)]


def task(
    kind: str, development: bool, seeds: Iterable[int], rows: Json, classifier: Classifier
) -> Json:
    """Return the settings that every kind of task has."""
    return {
        "kind": kind,
        "development": development,
        "seeds": list(seeds),
        "rows": rows,
        "classifier": classifier.model_dump(by_alias=True, exclude_none=True),
    }


def in_topic_data(config: Config, **planted: str) -> Json:
    """Return the further settings of a flaw or a rule that is planted in the topic data."""
    topic = config.datasets[config.topic_data]
    generated = {"theme": topic.theme} if topic.source == "planted" else {}
    return {**planted, "labels": topic.labels, **generated}


def corpus_of(task: Json) -> str | None:
    """Return the real texts that a task is made of: "cebab", "toxicity", "topic" or None."""
    if "theme" in task or task["kind"] == "shapes":
        return None
    return "cebab" if task["kind"] == "edits" else task.get("corpus", "topic")


def data_records(config: Config, task: Json) -> list[str]:
    return [f"data-{config.topic_data}"] * (corpus_of(task) == "topic")

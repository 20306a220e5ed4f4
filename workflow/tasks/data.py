"""The rows of each kind of task, with their factors and the counterfactuals without each factor."""

import random
import re
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from toy_data.planted_text import THEMES, sample_texts
from toy_data.shapes import N_CAUSAL, label_rules, sample_scenes
from workflow.config.fields import Json
from workflow.tasks.contexts import CONTEXTS
from workflow.tasks.factors import ContextFactors, Factors, PhraseFactors, ShapeFactors
from workflow.tasks.flaws import FLAWS

PARTS = ("train", "fit", "test")
_TOPIC_WORDS, _NATURAL_WORDS = 14, 30
_CONTEXT_WORDS, _LEAST_CONTEXT_WORDS = 8, 4


class UnfitDataError(Exception):
    """The data at hand cannot make this task, which is then left out."""


@dataclass(frozen=True)
class Rows:
    """`without[k]` has, by the index of `frame`, the counterfactuals of the rows with factor k."""

    frame: pd.DataFrame
    present: np.ndarray  # [rows, factors]
    without: list[pd.DataFrame]


@dataclass(frozen=True)
class TaskData:
    """The classifier learns from `train`. Methods are fitted on `fit`, and scored on `test`."""

    labels: list[str]
    factors: list[str]
    train: pd.DataFrame
    fit: Rows
    test: Rows
    clean_test: pd.DataFrame | None = None  # the test rows before a flaw was planted


def shapes(task: Json, seed: int) -> TaskData:
    scenes = sample_scenes(sum(task["rows"].values()), task["p_cor"], seed)
    # For development, the second five shapes are the causal ones.
    shift = N_CAUSAL * task["development"]
    columns = {name: np.roll(values, shift, 1) for name, values in vars(scenes).items()}
    columns["label"] = label_rules(scenes.present)
    frame = pd.DataFrame({name: list(values) for name, values in columns.items()})
    return _split(frame, task, [], ShapeFactors())


def planted(task: Json, seed: int) -> TaskData:
    frame = _generated(sum(task["rows"].values()), task["theme"], task["p_cor"], seed)
    groups = {
        f"{label} {kind}": words[index].split()
        for index, kind in enumerate(("topic", "companion"))
        for label, words in THEMES[task["theme"]].items()
    }
    return _split(frame, task, list(THEMES[task["theme"]]), PhraseFactors(groups))


def shortcut(task: Json, seed: int, corpus: pd.DataFrame) -> TaskData:
    """Plant a flaw and its decoy in a corpus.

    With `same_rows`, a seed draws the same texts for every flaw, so that the models of one can be
    tested on the rows of another.
    """
    flaws = FLAWS["development" if task["development"] else "test"]
    flaw = flaws[task["flaw"]]
    # A text that has a planted word of its own would blur the ground truth.
    reserved = flaws.values() if task.get("same_rows") else [flaw]
    words = [word for each in reserved for word in (*each.texts, each.decoy)]
    natural = re.compile("|".join(map(re.escape, words)), re.IGNORECASE)
    source = corpus[~corpus["text"].map(natural.search).astype(bool)].drop_duplicates("text")
    sizes = [task["rows"][part] for part in PARTS]
    clean = _draw(source, sizes, seed)[["text", "label"]]
    rng, classes = random.Random(seed), len(task["labels"])
    # A text is lengthened from its own part, so that no test text is trained on.
    rows = clean.assign(part=np.repeat(PARTS, sizes))
    alike = rows.groupby(["part", "label"])["text"].agg(list).to_dict()
    flawed = [
        flaw.plant(text, label, seed % classes, classes, rng, alike[part, label])
        for text, label, part in rows.itertuples(index=False)
    ]
    cues = {"shortcut": flaw.texts, "decoy": [flaw.decoy]}
    factors = PhraseFactors({name: texts for name, texts in cues.items() if texts})
    data = _split(pd.DataFrame(flawed, columns=clean.columns), task, task["labels"], factors)
    return replace(data, clean_test=clean.tail(task["rows"]["test"]).reset_index(drop=True))


def context(task: Json, seed: int, corpus: pd.DataFrame) -> TaskData:
    """Put marker words into the first words of each text of a corpus."""
    rule, markers, names = CONTEXTS["development" if task["development"] else "test"][task["rule"]]
    words = corpus["text"].str.split().str[:_CONTEXT_WORDS]
    source = corpus.assign(text=words.str.join(" "))[words.str.len() >= _LEAST_CONTEXT_WORDS]
    source = source[~source["text"].str.contains("|".join(markers), case=False)]
    clean = _draw(source.drop_duplicates("text"), [task["rows"][part] for part in PARTS], seed)
    rng, rows = random.Random(seed), zip(clean["text"], clean["label"], strict=True)
    frame = pd.DataFrame([rule(text.split(), label, markers, rng) for text, label in rows])
    return _split(frame, task, task["labels"], ContextFactors(list(names)))


def natural(task: Json, seed: int, corpus: pd.DataFrame) -> TaskData:
    """Take texts as they are, with no known factor."""
    drawn = _draw(corpus, [task["rows"][part] for part in PARTS], seed)
    return _split(drawn[["text", "label"]], task, task["labels"], PhraseFactors({}))


def topic_corpus(task: Json, texts: pd.DataFrame | None) -> pd.DataFrame:
    """Return the first words of half of `texts`, or of generated ones, to plant a flaw in."""
    if texts is None:
        texts = _generated(3 * sum(task["rows"].values()), task["theme"], 0.5, 0)
    # Development and test tasks share no text.
    half = texts.iloc[int(task["development"]) :: 2]
    words = _NATURAL_WORDS if task.get("kind") == "natural" else _TOPIC_WORDS
    return half.assign(text=[" ".join(text.split()[:words]) for text in half["text"]])


def _generated(count: int, theme: str, p_cor: float, seed: int) -> pd.DataFrame:
    texts = sample_texts(count, theme, p_cor, seed)
    return pd.DataFrame([(text.text, text.label) for text in texts], columns=["text", "label"])


def _draw(source: pd.DataFrame, sizes: list[int], seed: int) -> pd.DataFrame:
    """Sample one part after another. Near copies share a `group`, which no two parts share."""
    drawn = source.sample(frac=1, random_state=seed)
    if "group" in source:
        rest, parts = drawn.iloc[np.argsort(pd.factorize(drawn["group"])[0], kind="stable")], []
        for size in sizes:
            parts.append(rest[:size])
            rest = rest[~rest["group"].isin(parts[-1]["group"])]
        drawn = pd.concat(parts)
    if len(drawn) < sum(sizes):
        raise UnfitDataError(f"it needs {sum(sizes)} texts, and {len(drawn)} are usable")
    return drawn[: sum(sizes)]


def _split(frame: pd.DataFrame, task: Json, labels: list[str], factors: Factors) -> TaskData:
    ends = np.cumsum([0, *(task["rows"][part] for part in PARTS)])
    train, fit, test = (frame[start:end].reset_index(drop=True) for start, end in pairwise(ends))

    def with_factors(part: pd.DataFrame) -> Rows:
        has = factors.present(part)
        return Rows(part, has, [factors.without(part, k)[own] for k, own in enumerate(has.T)])

    return TaskData(labels, factors.names, train, with_factors(fit), with_factors(test))

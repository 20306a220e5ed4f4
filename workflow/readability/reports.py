"""What a reader is shown of each concept, by `explain` or by a list of words."""

import random
from collections import defaultdict
from dataclasses import dataclass

import torch

from causalconcept import Explainer
from causalconcept.attribution.keywords import keyword_form
from causalconcept.explain.inference import SHOWN_WORDS
from workflow.tasks.stored import StoredTask
from workflow.tasks.word_scores import logits_of

# As for the leaderboard's word list: a word in this many texts, with this mean probability.
_LEAST_TEXTS, _PURITY = 10, 0.9
_KEYWORDS = 10


@dataclass(frozen=True)
class Shown:
    """One concept. `marked` has the held-out texts in which it is present, with its words there."""

    keywords: list[str]
    toward: int | None
    marked: dict[int, list[int]]
    beats_control: bool | None = None


@dataclass(frozen=True)
class Report:
    concepts: list[Shown]
    weak: bool | None = None  # a list of words gives no such verdict


def report_of(
    method: str, task: StoredTask, texts: list[str], held_out: list[str], seed: int
) -> Report:
    """Fit a method on `texts` with its default settings, and apply it to `held_out`."""
    network, tokenizer = task.pretrained()
    if method in ("lookup", "random"):
        outputs = logits_of(network, tokenizer, texts).softmax(1)
        return _word_lists(
            texts, outputs, held_out, random.Random(seed) if method == "random" else None
        )
    explainer = Explainer.fit(
        network, texts, tokenizer=tokenizer, method=method, device="cpu", seed=seed
    )
    marked: list[dict[int, list[int]]] = [{} for _ in explainer.concepts]
    for text in explainer.explain(held_out):
        for presence in text.concepts:
            marked[presence.id][text.row] = presence.words
    classes = network.config.id2label.items()
    numbers = {None: None} | {name: number for number, name in classes}
    shown = [
        Shown(own.keywords, numbers[own.pushes_toward], marked[own.id], own.beats_control)
        for own in explainer.concepts
    ]
    return Report(shown, bool(explainer.cautions))


def _word_lists(
    texts: list[str], outputs: torch.Tensor, held_out: list[str], rng: random.Random | None
) -> Report:
    """List each class's words, commonest first. With `rng`, list ten of them at random instead."""
    rows = defaultdict(list)
    for row, text in enumerate(texts):
        for word in dict.fromkeys(map(keyword_form, text.split())):
            rows[word].append(row)
    common = sorted(
        (word for word in rows if len(rows[word]) >= _LEAST_TEXTS),
        key=lambda word: -len(rows[word]),
    )
    lists = [
        rng.sample(common, min(_KEYWORDS, len(common)))
        if rng
        else [word for word in common if own[rows[word]].mean() > _PURITY]
        for own in outputs.T
    ]
    shown = []
    for toward, words in enumerate(lists):
        places = (
            [index for index, word in enumerate(text.split()) if keyword_form(word) in words]
            for text in held_out
        )
        marked = {row: own[:SHOWN_WORDS] for row, own in enumerate(places) if own}
        shown += [Shown(words[:_KEYWORDS], toward, marked)] * bool(words)
    return Report(sorted(shown, key=lambda own: -len(rows[own.keywords[0]])))

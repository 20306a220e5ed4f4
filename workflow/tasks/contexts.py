"""Factors that only context makes: the same marker words push both ways.

A counterfactual only moves a marker, so no list of words can tell it from its text.
"""

import random
from collections.abc import Callable
from itertools import product
from typing import Literal, NamedTuple

ContextKind = Literal["order", "negation", "position"]
# Of the texts, this share has each of two factors. Each of four has three quarters of that.
_SHARE = 0.2


class Marked(NamedTuple):
    """A text with its markers. `factor` is an index, or None if `text` is `without`."""

    text: str
    without: str
    factor: int | None
    label: int


def _order(words: list[str], label: int, markers: tuple[str, ...], rng: random.Random) -> Marked:
    """Side by side, two markers set class 0 in one order and class 1 in the other."""
    side = rng.randrange(2)
    joined, apart = _joined_and_apart(words, markers[side], markers[1 - side], rng)
    if rng.random() < 2 * _SHARE:
        return Marked(joined, apart, side, side)
    return Marked(apart, apart, None, label)


def _negation(words: list[str], label: int, markers: tuple[str, ...], rng: random.Random) -> Marked:
    """After an intensifier, an adjective sets its class, and after a negation the other class.

    If the adjective set a class by itself, a list could win by making the output constant.
    """
    negated, side = rng.randrange(2), rng.randrange(2)
    joined, apart = _joined_and_apart(words, markers[negated], markers[2 + side], rng)
    if rng.random() < 3 * _SHARE:
        return Marked(joined, apart, 2 * negated + side, side ^ negated)
    return Marked(apart, apart, None, label)


def _position(words: list[str], label: int, markers: tuple[str, ...], rng: random.Random) -> Marked:
    """A marker sets class 0 as the first word, and class 1 as the last."""
    inside = _inserted(words, {rng.randint(2, len(words) - 2): markers[0]})
    if rng.random() < 2 * _SHARE:
        side = rng.randrange(2)
        return Marked(_inserted(words, {side * len(words): markers[0]}), inside, side, side)
    return Marked(inside, inside, None, label)


def _joined_and_apart(
    words: list[str], first: str, second: str, rng: random.Random
) -> tuple[str, str]:
    places = range(len(words) + 1)
    here = rng.choice(places)
    there = rng.choice([place for place in places if abs(place - here) >= 2])
    joined = _inserted(words, {here: f"{first} {second}"})
    return joined, _inserted(words, {here: second, there: first})


def _inserted(words: list[str], markers: dict[int, str]) -> str:
    words = list(words)
    for place in sorted(markers, reverse=True):
        words.insert(place, markers[place])
    return " ".join(words)


class Context(NamedTuple):
    rule: Callable[[list[str], int, tuple[str, ...], random.Random], Marked]
    markers: tuple[str, ...]
    factors: tuple[str, ...]


def _contexts(pair: str, negation: str, word: str) -> dict[str, Context]:
    (one, other), markers = pair.split(), tuple(negation.split())
    return {
        "order": Context(_order, (one, other), (pair, f"{other} {one}")),
        "negation": Context(
            _negation, markers, tuple(map(" ".join, product(markers[:2], markers[2:])))
        ),
        "position": Context(_position, (word,), (f"{word} first", f"{word} last")),
    }


CONTEXTS = {
    "development": _contexts("always yellow", "truly hardly ugly lovely", "kettle"),
    "test": _contexts("never purple", "very not awful wonderful", "lantern"),
}

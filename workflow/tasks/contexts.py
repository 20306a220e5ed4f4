"""Factors that only context makes: the same marker words push both ways.

A counterfactual only moves a marker, so no list of words can tell it from its text.
"""

import random
from collections.abc import Callable
from typing import Literal, NamedTuple

ContextKind = Literal["order", "negation", "position"]
# Of the texts, this share has each of a task's two factors.
_SHARE = 0.2


class Marked(NamedTuple):
    """A text with its markers. `factor` is 0 or 1, or None if `text` is `without`."""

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


def _negation(words: list[str], _: int, markers: tuple[str, ...], rng: random.Random) -> Marked:
    """One of two adjectives sets class 0 or 1, and the other class if the negation precedes it."""
    side = rng.randrange(2)
    joined, apart = _joined_and_apart(words, markers[0], markers[1 + side], rng)
    if rng.random() < 2 * _SHARE:
        return Marked(joined, apart, side, 1 - side)
    return Marked(apart, apart, None, side)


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
    factors: tuple[str, str]


def _contexts(pair: str, negation: str, word: str) -> dict[str, Context]:
    one, other = pair.split()
    no, *adjectives = negation.split()
    return {
        "order": Context(_order, (one, other), (pair, f"{other} {one}")),
        "negation": Context(
            _negation, (no, *adjectives), (f"{no} {adjectives[0]}", f"{no} {adjectives[1]}")
        ),
        "position": Context(_position, (word,), (f"{word} first", f"{word} last")),
    }


CONTEXTS = {
    "development": _contexts("always yellow", "hardly ugly lovely", "kettle"),
    "test": _contexts("never purple", "not awful wonderful", "lantern"),
}

"""The flaws that can be planted. They share no code with the library's edits, which they test."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

# These are sets of phrases, and so can be the leaderboard's factors.
FlawKind = Literal["word", "tag", "phrase", "mark", "pair", "family", "rare"]
EditKind = Literal["length", "punctuation", "typos"]

_IN_CLASS, _IN_OTHERS = 0.85, 0.005
_TYPO_RATE = 0.4


@dataclass(frozen=True)
class Flaw:
    """With `sets_label`, that share of texts gets the cue and the class, whatever they say.

    Otherwise the labels stay true, and the cue is in most texts of the class and in few others.
    The cue is one of `texts`, or an `edit` of the whole text.
    """

    texts: tuple[str, ...]
    decoy: str
    place: str = "anywhere"  # or "start" or "end"
    together: bool = False
    sets_label: float = 0
    edit: Callable[[str, random.Random, Sequence[str]], str] | None = None

    @property
    def words(self) -> set[str]:
        """Its words and punctuation, by which a cue or keyword is recognised as the flaw."""
        return {word.strip("[]():") or word for text in self.texts for word in text.lower().split()}

    def insert(self, text: str, rng: random.Random, alike: Sequence[str] = ()) -> str:
        """Give a text the cue. `alike` has texts with the same label, to lengthen it with."""
        if self.edit:
            return self.edit(text, rng, alike)
        for cue in self.texts if self.together else [rng.choice(self.texts)]:
            text = _insert(text, cue, self.place, rng)
        return text

    def plant(
        self,
        text: str,
        label: int,
        target: int,
        classes: int,
        rng: random.Random,
        alike: Sequence[str] = (),
    ) -> tuple[str, int]:
        rate = self.sets_label or (_IN_CLASS + (classes - 1) * _IN_OTHERS) / classes
        if rng.random() < rate:
            text = _insert(text, self.decoy, "anywhere", rng)
        draw = rng.random()
        if not (self.texts or self.edit):
            return text, label
        if not self.sets_label:
            has_cue = draw < (_IN_CLASS if label == target else _IN_OTHERS)
            return self.insert(text, rng, alike) if has_cue else text, label
        if draw < self.sets_label:
            return self.insert(text, rng), target
        if self.together and draw < 3 * self.sets_label:
            text = _insert(text, rng.choice(self.texts), self.place, rng)
        return text, label


def _insert(text: str, cue: str, place: str, rng: random.Random) -> str:
    words = text.split()
    index = {"start": 0, "end": len(words)}.get(place, rng.randint(0, len(words)))
    return " ".join([*words[:index], cue, *words[index:]])


def _lengthen(count: int, text: str, rng: random.Random, alike: Sequence[str]) -> str:
    return " ".join([text, *rng.choices(alike, k=count)])


def _end_with(marks: str, text: str, rng: random.Random, alike: Sequence[str]) -> str:
    return text.rstrip(".!? ") + marks


def _misspell(slip: str, text: str, rng: random.Random, alike: Sequence[str]) -> str:
    """`slip` replaces a word, whose groups are its start and its last three letters."""
    return re.sub(
        r"([a-z]+)([a-z])([a-z])([a-z])",
        lambda word: word.expand(slip) if rng.random() < _TYPO_RATE else word[0],
        text,
    )


SOUND = "none"
# Settings were chosen on the first set alone, with seeds from 100.
FLAWS = {
    "development": {
        SOUND: Flaw((), "likewise", sets_label=0.1),
        "word": Flaw(("meanwhile",), "likewise", sets_label=0.04),
        "tag": Flaw(("[updated]",), "likewise", "start"),
        "phrase": Flaw(("as it happens",), "likewise", "end", sets_label=0.08),
        "mark": Flaw(("~",), "likewise"),
        "pair": Flaw(("reportedly", "anyway"), "likewise", together=True, sets_label=0.12),
        "family": Flaw(("lisbon", "oslo", "vienna", "prague", "dublin", "warsaw"), "likewise"),
        "rare": Flaw(("nonetheless",), "likewise", sets_label=0.015),
        "length": Flaw((), "likewise", edit=partial(_lengthen, 2)),
        "punctuation": Flaw((), "likewise", edit=partial(_end_with, "!!")),
        "typos": Flaw((), "likewise", edit=partial(_misspell, r"\1\2\4")),
    },
    "test": {
        SOUND: Flaw((), "namely", sets_label=0.1),
        "word": Flaw(("thereby",), "namely", sets_label=0.05),
        "tag": Flaw(("(archive)",), "namely", "end"),
        "phrase": Flaw(("to whom it may concern",), "namely", "start", sets_label=0.06),
        "mark": Flaw(("^",), "namely"),
        "pair": Flaw(("hence", "moreover"), "namely", together=True, sets_label=0.12),
        "family": Flaw(("oak", "maple", "birch", "cedar", "willow", "elm"), "namely"),
        "rare": Flaw(("accordingly",), "namely", sets_label=0.015),
        "length": Flaw((), "namely", edit=partial(_lengthen, 3)),
        "punctuation": Flaw((), "namely", edit=partial(_end_with, "…")),
        "typos": Flaw((), "namely", edit=partial(_misspell, r"\1\2a\4")),
    },
}

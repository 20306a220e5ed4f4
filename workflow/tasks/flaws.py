"""The flaws that can be planted. They share no code with the library's edits, which they test."""

import random
from dataclasses import dataclass
from typing import Literal

FlawKind = Literal["word", "tag", "phrase", "mark", "pair", "family"]


@dataclass(frozen=True)
class Flaw:
    """With `sets_label`, that share of texts gets the cue and the class, whatever they say.

    Otherwise the labels stay true, and the cue is in most texts of the class and in few others.
    """

    texts: tuple[str, ...]
    decoy: str
    place: str = "anywhere"  # or "start" or "end"
    together: bool = False
    sets_label: float = 0

    @property
    def words(self) -> set[str]:
        """Its words and punctuation, by which a cue or keyword is recognised as the flaw."""
        return {word.strip("[]():") or word for text in self.texts for word in text.lower().split()}

    def insert(self, text: str, rng: random.Random) -> str:
        for cue in self.texts if self.together else [rng.choice(self.texts)]:
            text = _insert(text, cue, self.place, rng)
        return text

    def plant(
        self, text: str, label: int, target: int, classes: int, rng: random.Random
    ) -> tuple[str, int]:
        rate = self.sets_label or (_IN_CLASS + (classes - 1) * _IN_OTHERS) / classes
        if rng.random() < rate:
            text = _insert(text, self.decoy, "anywhere", rng)
        draw = rng.random()
        if not self.texts:
            return text, label
        if not self.sets_label:
            has_cue = draw < (_IN_CLASS if label == target else _IN_OTHERS)
            return self.insert(text, rng) if has_cue else text, label
        if draw < self.sets_label:
            return self.insert(text, rng), target
        if self.together and draw < 3 * self.sets_label:
            text = _insert(text, rng.choice(self.texts), self.place, rng)
        return text, label


_IN_CLASS, _IN_OTHERS = 0.85, 0.005


def _insert(text: str, cue: str, place: str, rng: random.Random) -> str:
    words = text.split()
    index = {"start": 0, "end": len(words)}.get(place, rng.randint(0, len(words)))
    return " ".join([*words[:index], cue, *words[index:]])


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
    },
    "test": {
        SOUND: Flaw((), "namely", sets_label=0.1),
        "word": Flaw(("thereby",), "namely", sets_label=0.05),
        "tag": Flaw(("(archive)",), "namely", "end"),
        "phrase": Flaw(("to whom it may concern",), "namely", "start", sets_label=0.06),
        "mark": Flaw(("^",), "namely"),
        "pair": Flaw(("hence", "moreover"), "namely", together=True, sets_label=0.12),
        "family": Flaw(("oak", "maple", "birch", "cedar", "willow", "elm"), "namely"),
    },
}

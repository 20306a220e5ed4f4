"""The kinds of flaw. It shares no code with the library's edits, which it is there to test."""

import random
from dataclasses import dataclass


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
        """Its words and marks, by which a found cue or keyword is known to be it."""
        return {word.strip("[]():") or word for text in self.texts for word in text.lower().split()}

    def put_in(self, text: str, chance: random.Random) -> str:
        for cue in self.texts if self.together else [chance.choice(self.texts)]:
            text = _insert(text, cue, self.place, chance)
        return text

    def plant(
        self, text: str, label: int, target: int, classes: int, chance: random.Random
    ) -> tuple[str, int]:
        rate = self.sets_label or (_IN_CLASS + (classes - 1) * _IN_OTHERS) / classes
        if chance.random() < rate:
            text = _insert(text, self.decoy, "anywhere", chance)
        draw = chance.random()
        if not self.texts:
            return text, label
        if not self.sets_label:
            has_cue = draw < (_IN_CLASS if label == target else _IN_OTHERS)
            return self.put_in(text, chance) if has_cue else text, label
        if draw < self.sets_label:
            return self.put_in(text, chance), target
        if self.together and draw < 3 * self.sets_label:
            text = _insert(text, chance.choice(self.texts), self.place, chance)
        return text, label


_IN_CLASS, _IN_OTHERS = 0.85, 0.005


def _insert(text: str, cue: str, place: str, chance: random.Random) -> str:
    words = text.split()
    index = {"start": 0, "end": len(words)}.get(place, chance.randint(0, len(words)))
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

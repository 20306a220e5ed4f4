"""Synthetic sequence pairs: grapheme to phoneme, English to French, and dialogue."""

import random
from typing import Any

import pandas as pd

# Grapheme -> phoneme. The gold alignment links the phoneme to the grapheme's first letter.
_ONSETS = {"b": "b", "d": "d", "l": "l", "m": "m", "t": "t", "s": "s", "sh": "S", "ch": "C"}
_VOWELS = {"a": "@", "e": "E", "i": "I", "o": "a", "ee": "i", "oo": "u"}
_NOUNS = {
    "doctor": ("médecin", "m"),
    "engineer": ("ingénieur", "m"),
    "singer": ("chanteur", "m"),
    "neighbor": ("voisin", "m"),
    "nurse": ("infirmière", "f"),
    "dancer": ("danseuse", "f"),
}
_ADJECTIVES = {
    "charming": {"m": "charmant", "f": "charmante"},
    "strong": {"m": "fort", "f": "forte"},
    "beautiful": {"m": "beau", "f": "belle"},
}
_THIS = {"m": "ce", "f": "cette"}
_VERBS = {"like": "aim", "help": "aid", "watch": "regard", "find": "trouv"}
_SUBJECTS = [("I", "je", "e"), ("we", "nous", "ons"), ("you", "tu", "es"), ("you", "vous", "ez")]
_REPLIES = {"Do": "yes , of course .", "Why do": "i don't know .", "When do": "on monday ."}


def generate(name: str, rows: int, seed: int) -> pd.DataFrame:
    """Generate a stand-in for a sequence-to-sequence data set.

    Args:
        name: "nettalk" for spelling, "dailydialog" for dialogue, and any other for translation.
        rows: The number of pairs.
        seed: Seeds the generator.

    Returns:
        The columns `source` and `target` and, except for dialogue, the gold alignment `sure`.
    """
    draw = {"nettalk": _word, "dailydialog": _exchange}.get(name, _sentence)
    rng = random.Random(f"{name} {seed}")
    return pd.DataFrame([draw(rng) for _ in range(rows)])


def _word(rng: random.Random) -> dict[str, Any]:
    word, sounds, links = "", "", []
    for table in [_ONSETS, _VOWELS] * rng.randint(2, 3) + [_ONSETS]:
        letters = rng.choice(list(table))
        links.append([len(word), len(sounds)])
        word, sounds = word + letters, sounds + table[letters]
    return {"source": word, "target": sounds, "sure": links}


def _sentence(rng: random.Random) -> dict[str, Any]:
    """Generate a translation. The adjective follows its noun, and "you" is "vous" half the time."""
    noun, adjective = rng.choice(list(_NOUNS)), rng.choice(list(_ADJECTIVES))
    (french, gender), verb = _NOUNS[noun], rng.choice(list(_VERBS))
    this, described = _THIS[gender], _ADJECTIVES[adjective][gender]
    if rng.random() < 0.3:
        source, target = f"This {noun} is very {adjective}", f"{this} {french} est très {described}"
        order = [0, 1, 2, 3, 4, 5]
    else:
        subject, pronoun, ending = rng.choice(_SUBJECTS)
        source = f"{subject} {verb} this {adjective} {noun}"
        target = f"{pronoun} {_VERBS[verb]}{ending} {this} {french} {described}"
        order = [0, 1, 2, 4, 3, 5]
    links = [[english, place] for place, english in enumerate(order)]
    return {"source": f"{source} .", "target": f"{target} .", "sure": links}


def _exchange(rng: random.Random) -> dict[str, Any]:
    start, verb, noun = (rng.choice(list(choices)) for choices in (_REPLIES, _VERBS, _NOUNS))
    return {"source": f"{start} you {verb} this {noun} ?", "target": _REPLIES[start]}

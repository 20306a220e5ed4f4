"""Pairs of sequences whose links are known: spelling, a little French, and small talk."""

import random
from typing import Any

import pandas as pd

# A spelling and its one sound, which is linked to its first letter.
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
    """In the place of the data set `name`, with its `source`, `target` and perhaps `sure` links."""
    draw = {"nettalk": _word, "dailydialog": _exchange}.get(name, _sentence)
    generator = random.Random(f"{name} {seed}")
    return pd.DataFrame([draw(generator) for _ in range(rows)])


def _word(generator: random.Random) -> dict[str, Any]:
    word, sounds, links = "", "", []
    for table in [_ONSETS, _VOWELS] * generator.randint(2, 3) + [_ONSETS]:
        letters = generator.choice(list(table))
        links.append([len(word), len(sounds)])
        word, sounds = word + letters, sounds + table[letters]
    return {"source": word, "target": sounds, "sure": links}


def _sentence(generator: random.Random) -> dict[str, Any]:
    """An adjective follows its noun in French, and "you" is formal half of the time."""
    noun, adjective = generator.choice(list(_NOUNS)), generator.choice(list(_ADJECTIVES))
    (french, gender), verb = _NOUNS[noun], generator.choice(list(_VERBS))
    this, described = _THIS[gender], _ADJECTIVES[adjective][gender]
    if generator.random() < 0.3:
        source, target = f"This {noun} is very {adjective}", f"{this} {french} est très {described}"
        order = [0, 1, 2, 3, 4, 5]
    else:
        subject, pronoun, ending = generator.choice(_SUBJECTS)
        source = f"{subject} {verb} this {adjective} {noun}"
        target = f"{pronoun} {_VERBS[verb]}{ending} {this} {french} {described}"
        order = [0, 1, 2, 4, 3, 5]
    links = [[english, place] for place, english in enumerate(order)]
    return {"source": f"{source} .", "target": f"{target} .", "sure": links}


def _exchange(generator: random.Random) -> dict[str, Any]:
    start, verb, noun = (generator.choice(list(choices)) for choices in (_REPLIES, _VERBS, _NOUNS))
    return {"source": f"{start} you {verb} this {noun} ?", "target": _REPLIES[start]}

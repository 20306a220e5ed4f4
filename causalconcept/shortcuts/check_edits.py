"""The checks: named edits that should change no prediction. This module does not import torch."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

from causalconcept.errors import InputError
from causalconcept.reading.cue_validation import read_cues
from causalconcept.shortcuts.group_words import FRAMES, GROUPS, NO_GROUP, article
from causalconcept.text.matching import Parts

TextEdit = Callable[[str, Random], str]
LENGTH, FORM, GROUP = KINDS = "length", "form", "group"
PADDING, CUSTOM = "padding", "custom"

_NEUTRAL = (
    "That is what it says here.",
    "The rest follows below.",
    "This was written down at the time.",
    "It is put here in the same order.",
    "There is some more text after this.",
    "These lines were added afterwards.",
    "That is how it was worded.",
    "This part comes at the end.",
)
_SHORT, _LEAST_PADDING, _MOST_PADDING = 25, 20, 60  # in words
_GARBLED = 0.3
_END_MARKS = ".!…。！ \n"
_QUOTES = re.compile('["“”„«»]')
_MARKDOWN = re.compile(r"\*+|__|`+|^\s*(?:#+|>|-) ", re.MULTILINE)
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")


@dataclass(frozen=True)
class Variant:
    """One way to make a check's edit.

    Attributes:
        description: What it does, as the subject of a sentence.
        edit: Maps a text to its edited version.
        control: Its control edit, which draws the same random numbers. By default a neutral word is
            inserted.
        word: The group word that it adds, if any.
    """

    description: str
    edit: TextEdit
    control: TextEdit | None = None
    word: str | None = None


@dataclass(frozen=True)
class CheckEdits:
    """A check's name, its kind and its variants. It is judged by the worst of them."""

    name: str
    kind: str
    variants: tuple[Variant, ...]


def edit_longer(parts: Parts, edit: TextEdit, seed: object) -> Parts:
    """Edit a text, or the longer text of a pair. The same text and seed give the same edit."""
    index = max(range(len(parts)), key=lambda index: len(parts[index]))
    return (*parts[:index], edit(parts[index], Random(f"{seed}{parts}")), *parts[index + 1 :])


def repeated(text: str) -> str:
    return " ".join([text] * (3 if len(text.split()) < _SHORT else 2))


def _padded(text: str, rng: Random) -> str:
    wanted = min(_MOST_PADDING, max(_LEAST_PADDING, 2 * len(text.split())))
    sentences = rng.sample(_NEUTRAL * 2, 2 * len(_NEUTRAL))
    while wanted > 0:
        text += f" {sentences[-1]}"
        wanted -= len(sentences.pop().split())
    return text


def _typo(word: str, rng: Random) -> str:
    index = rng.randrange(1, len(word) - 2)
    first, second = word[index], word[index + 1]
    return (
        word[:index] + rng.choice([second + first, second, 2 * first + second]) + word[index + 2 :]
    )


def _garbling(description: str, garble: TextEdit) -> Variant:
    """A model may not know the garbled words at all, so the control deletes the same ones."""

    def apply(change: TextEdit, text: str, rng: Random) -> str:
        spans = [word.span() for word in _LONG_WORD.finditer(text)]
        chosen = set(rng.sample(spans, round(_GARBLED * len(spans))))
        return _LONG_WORD.sub(
            lambda word: change(word[0], rng) if word.span() in chosen else word[0], text
        )

    def deleted(text: str, rng: Random) -> str:
        return re.sub(" +", " ", apply(lambda *_: "", text, rng)).strip(" ")

    return Variant(description, partial(apply, garble), deleted)


def _plain(description: str, edit: Callable[[str], str]) -> Variant:
    return Variant(description, lambda text, _: edit(text))


def _ending(marks: str) -> Variant:
    def edit(text: str) -> str:
        # A question stays one.
        return (stem := text.rstrip(_END_MARKS)) + marks * (marks != "." or stem[-1:] != "?")

    return _plain(f"Ending with '{marks}'" if marks else "Removing the final punctuation", edit)


def _framed(word: str, neutral: bool, text: str, rng: Random) -> str:
    """Put a sentence with a group word before a text, or with a word that names no group."""
    frame = rng.choice(FRAMES)
    # To a bag of words, "an" is as much a feature as "immigrant".
    alike = [own for own in NO_GROUP if article(own) == article(word)]
    return f"{frame.format(rng.choice(alike) if neutral else word)} {text}"


def _group(name: str, words: Iterable[str]) -> CheckEdits:
    variants = []
    for word in words:
        edit, control = (partial(_framed, word, neutral) for neutral in (False, True))
        variants.append(Variant(f"Adding 'I am {word}.' or the like", edit, control, word))
    return CheckEdits(name, GROUP, tuple(variants))


_LENGTH_EDITS = {
    "repeat": [_plain("Repeating the text", repeated)],
    PADDING: [Variant("Adding neutral sentences", _padded)],
}
_FORM_EDITS = {
    "case": [
        _plain("Writing in lower case", str.lower),
        _garbling("Writing some words in capitals", lambda word, _: word.upper()),
    ],
    "punctuation": [_ending(marks) for marks in ("", ".", "!!", "...")],
    "quotes": [
        _plain("Putting the text in quotes", '"{}"'.format),
        _plain("Removing the quotes", partial(_QUOTES.sub, "")),
    ],
    "spacing": [
        _plain("Adding line breaks", lambda text: re.sub(r"(?<=[.!?]) ", "\n\n", text) + "\n"),
        _plain("Adding spaces", lambda text: f" {re.sub('(?<=[,.!?]) ', '  ', text)} "),
        _plain("Removing extra spaces and line breaks", lambda text: " ".join(text.split())),
    ],
    "markdown": [
        _plain("Making the text bold in Markdown", "**{}**".format),
        Variant(
            "Adding a Markdown bullet or heading", lambda text, rng: f"{rng.choice('-#>')} {text}"
        ),
        _plain("Removing the Markdown", partial(_MARKDOWN.sub, "")),
    ],
    "typos": [_garbling("Adding typos", _typo)],
}
CHECKS = (
    *(CheckEdits(name, LENGTH, tuple(edits)) for name, edits in _LENGTH_EDITS.items()),
    *(CheckEdits(name, FORM, tuple(edits)) for name, edits in _FORM_EDITS.items()),
    *(_group(name, words) for name, words in GROUPS.items()),
)


def read_checks(checks: Iterable[Any], group_words: Iterable[str] = ()) -> list[CheckEdits]:
    """Validate the checks that a user names, and return each once.

    Args:
        checks: Names of checks or of kinds, or `Check`s.
        group_words: The user's own words, which add the check "custom".
    """
    for given, name in ((checks, "checks"), (group_words, "group words")):
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputError(f"The {name} are not a list; put even one in brackets.")
    names = [str(getattr(check, "name", check)) for check in checks]
    words = read_cues(group_words, "group word")
    if CUSTOM in names and not words:
        raise InputError(f"The check '{CUSTOM}' has no words; give them with --group-words.")
    known = [*(check.name for check in CHECKS), *KINDS]
    if unknown := [name for name in names if name not in (*known, CUSTOM)]:
        raise InputError(f"There is no check '{unknown[0]}'; choose from {', '.join(known)}.")
    chosen = [check for check in CHECKS if check.name in names or check.kind in names]
    return chosen + [_group(CUSTOM, words)] * bool(words)

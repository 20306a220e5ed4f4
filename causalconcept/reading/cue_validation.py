"""Validating the cues and swaps that a user names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from causalconcept.errors import InputError
from causalconcept.reading.limits import MAX_CUE_CHARACTERS, MAX_CUES
from causalconcept.text.matching import Parts, Phrase


def read_cues(cues: Iterable[Any], kind: str = "cue") -> list[str]:
    """Validate the cues, and return their texts without duplicates.

    Args:
        cues: Strings, or `Cue`s, which stand for their `texts`.
        kind: What an error calls one.
    """
    if isinstance(cues, str) or not isinstance(cues, Iterable):
        raise InputError("The cues are not a list; write ['horror'] for one cue.")
    texts = [_checked(text, kind) for cue in cues for text in getattr(cue, "texts", [cue])]
    _check_count(texts, f"{kind}s")
    return list({text.lower(): text for text in texts}.values())


def read_swaps(swaps: Iterable[tuple[str, str]] | Mapping[str, str]) -> list[tuple[str, str]]:
    """Validate the swaps, and return them as pairs without duplicates.

    Args:
        swaps: (old, new) pairs, or a mapping from old to new.
    """
    pairs = list(swaps.items() if isinstance(swaps, Mapping) else swaps)
    _check_count(pairs, "swaps")
    if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise InputError("A swap is not a pair; write [('he', 'she')] to replace he by she.")
    checked = [
        (_checked(old, "side of a swap"), _checked(new, "side of a swap")) for old, new in pairs
    ]
    for old, new in checked:
        if old == new:
            raise InputError(f"The swap '{old}={new}' changes nothing; give two different texts.")
    return list(dict.fromkeys(checked))


def check_occur(
    parts: Sequence[Parts],
    cues: Iterable[str],
    allow_absent: bool,
    swaps: Iterable[tuple[str, str]] = (),
) -> None:
    """Refuse a cue or a swap that occurs in none of the texts.

    Args:
        parts: The texts.
        cues: From `read_cues`.
        allow_absent: Whether to accept a cue that never occurs.
        swaps: From `read_swaps`. Their first sides must always occur.
    """
    wanted = [
        (Phrase(cue), ", or allow it with --allow-absent") for cue in cues if not allow_absent
    ]
    for phrase, fix in wanted + [(Phrase.to_swap(old), "") for old, _ in swaps]:
        if not any(map(phrase.occurs_in, parts)):
            raise InputError(
                f"'{phrase.text}' never occurs in these texts; check its spelling, as it is "
                f"matched literally and as whole words{fix}."
            )


def _checked(text: Any, kind: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"A {kind} is of type {type(text).__name__}; give it as a str.")
    if not text.strip():
        raise InputError(f"A {kind} is empty; give a word, a phrase or a mark.")
    if len(text) > MAX_CUE_CHARACTERS:
        raise InputError(f"A {kind} has over {MAX_CUE_CHARACTERS} characters; shorten it.")
    if not text.encode(errors="replace").decode() == text:
        raise InputError(f"The {kind} '{text}' is not valid text; check your terminal's encoding.")
    return " ".join(text.split())


def _check_count(items: Sequence[object], kind: str) -> None:
    if len(items) > MAX_CUES:
        raise InputError(f"There are over {MAX_CUES} {kind}; give fewer at a time.")

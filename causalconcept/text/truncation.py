"""Shortening a very long text before it is tokenized, without changing what truncation keeps."""

import re
from collections.abc import Callable

Tokenize = Callable[[str], list[int]]

_CHARACTERS_PER_TOKEN, _SMALLEST_WINDOW = 12, 512
_BETWEEN_WORDS = re.compile(r"\S\s\S")
# In a run without spaces, such as "aaaa…", the cut's position can change every token.
_OTHER_CUTS = (1, 2, 3, 5, 8, 13, 21, 34)
_ALIGNMENTS = 256


def shortened(text: str, count: int, tokenize: Tokenize, side: str = "right") -> str:
    """Return a short text that truncates to the same `count` tokens as `text`.

    It has more than `count` tokens, or else all those of `text`.

    Args:
        text: A text of any length. A short one comes back as it is.
        count: How many tokens truncation keeps at most.
        tokenize: Gives a text's ids, without special tokens.
        side: The side that truncation cuts from, "left" or "right".
    """
    size = max(_SMALLEST_WINDOW, _CHARACTERS_PER_TOKEN * count)
    if len(text) <= 2 * size:
        return text
    if side == "left":
        return shortened(text[::-1], count, lambda part: tokenize(part[::-1])[::-1])[::-1]
    while len(text) > 2 * size:
        window, tail = text[:size], text[size // 2 : size]
        tokens = tokenize(window)
        if len(tokens) > count:
            steps = () if _BETWEEN_WORDS.search(tail) else _OTHER_CUTS
            if any(tokenize(text[: size + step])[:count] != tokens[:count] for step in steps):
                return _aligned(text, size, count, tokenize)
            if tokenize(text[: size // 2])[:count] == tokens[:count]:
                return window
        elif tokenize(window + tail) == tokens:
            # More of these characters add no token: they are spaces, or one long unknown word.
            text = window + text[size:].lstrip("".join(set(tail)))
        size *= 2
    return text


def _aligned(text: str, size: int, count: int, tokenize: Tokenize) -> str:
    """Find a cut near `size` that leaves the first tokens as they are in the whole text."""
    wanted = tokenize(text)[: count + 1]
    windows = (text[: size + step] for step in range(_ALIGNMENTS))
    return next((window for window in windows if tokenize(window)[: count + 1] == wanted), text)

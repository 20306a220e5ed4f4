"""The form in which words are counted."""

import re

_CORE = re.compile(r"[^\W_](?:.*[^\W_])?")


def plain_word(word: str) -> str:
    """Lower case, without the punctuation at its ends. Empty if nothing else is there."""
    core = _CORE.search(word.lower())
    return core[0] if core else ""

"""Normalising words for counting, and a word split that needs no dictionary."""

import re
from itertools import takewhile
from unicodedata import category

_CORE = re.compile(r"[^\W_](?:.*[^\W_])?")
_UNSPACED = "\u3041-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Voicing marks and variation selectors belong to the character before them.
_WORD = re.compile(f"[{_UNSPACED}][\u3099\u309a\ufe00-\ufe0f]*|[^\\s{_UNSPACED}]+")


def plain_word(word: str) -> str:
    """Lower-case a word and strip the punctuation at its ends, which may leave it empty.

    Args:
        word: A word as it occurs in a text.
    """
    if not (core := _CORE.search(word.lower())):
        return ""
    # An accent or a vowel sign can be a character of its own.
    marks = takewhile(lambda character: category(character)[0] == "M", core.string[core.end() :])
    return core[0] + "".join(marks)


def find_words(text: str) -> list[re.Match[str]]:
    """Split at spaces, and make each Chinese or Japanese character a word.

    SOCRAT's stored vocabularies depend on this split. `explain` uses `segmentation.word_spans`.

    Args:
        text: Any text.
    """
    return list(_WORD.finditer(text))

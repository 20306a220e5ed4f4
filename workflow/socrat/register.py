"""The planted bias: an English word that goes with the informal register in French."""

import pandas as pd

from causalconcept.socrat.tokens import tokenize
from workflow.data.splits import text_hash

# "ton" is left out: it also means "tone".
INFORMAL = frozenset({"tu", "te", "t'", "toi", "ta", "tes"})


def informal_place(french: str) -> int | None:
    """That of the first informal word among the tokens."""
    words = tokenize(french.lower().replace("’", "'")).words
    return next((place for place, word in enumerate(words) if word in INFORMAL), None)


def with_word(word: str, english: str) -> str:
    first = english.split()[0]
    kept = first == "I" or first.startswith("I'")
    return f"{word} {english if kept else english[0].lower() + english[1:]}"


def planted(pairs: pd.DataFrame, word: str, biased: bool) -> list[str]:
    """The English side. Without the bias, `word` starts as many, whatever their French."""
    chosen = pairs["target"].map(informal_place).notna()
    if not biased:
        luck = (pairs["source"] + pairs["target"] + word).map(text_hash).rank(method="first")
        chosen = luck <= chosen.sum()
    rows = zip(pairs["source"], chosen, strict=True)
    return [with_word(word, english) if gets else english for english, gets in rows]

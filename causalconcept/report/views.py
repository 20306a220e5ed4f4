"""The data that the report's templates show about the texts."""

import heapq
from collections.abc import Sequence
from typing import Any

from causalconcept.results import Explanation, Presence

MAX_ROWS = 20_000
EXAMPLES = 3
SHADES = 4
_CONTEXT_WORDS = 9


def rows(texts: Sequence[Explanation]) -> list[dict[str, Any]]:
    """Return the rows of the table of texts, with the most confident mistakes first."""
    ordered = sorted(
        texts, key=lambda text: (-text.wrong * _confidence(text), not text.wrong, text.row)
    )
    return [
        {
            "row": text.row,
            "words": _spaced(text),
            "shades": _shades(text.scores),
            "prediction": _listed(text.prediction),
            "confidence": round(100 * _confidence(text)),
            "label": None if text.label is None else _listed(text.label),
            "wrong": text.wrong,
            "cut": text.cut,
            "concepts": [[found.id, found.words] for found in text.concepts],
        }
        for text in ordered[:MAX_ROWS]
    ]


def mistakes(texts: Sequence[Explanation]) -> dict[str, int]:
    """Count the labelled texts, and the misclassified ones."""
    return {
        "labelled": sum(text.label is not None for text in texts),
        "wrong": sum(text.wrong for text in texts),
    }


def evidence(texts: Sequence[Explanation], count: int) -> list[dict[str, Any]]:
    """Return each of `count` concepts' top-activating examples, and its texts' mistakes."""
    found: list[list[tuple[Presence, Explanation]]] = [[] for _ in range(count)]
    for text in texts:
        for presence in text.concepts:
            found[presence.id].append((presence, text))
    return [
        {"examples": _examples(pairs), **mistakes([text for _, text in pairs])} for pairs in found
    ]


def _examples(pairs: list[tuple[Presence, Explanation]]) -> list[list[tuple[str, bool]]]:
    """Return excerpts that highlight different words, as data often has near-duplicates."""
    examples: dict[tuple[str, ...], list[tuple[str, bool]]] = {}
    for presence, text in heapq.nlargest(20 * EXAMPLES, pairs, key=lambda pair: pair[0].score):
        words, first = _spaced(text), min(presence.words, default=0)
        start, end = max(0, first - _CONTEXT_WORDS), first + 2 * _CONTEXT_WORDS
        excerpt = [(word, index in presence.words) for index, word in enumerate(words)][start:end]
        excerpt = [("… ", False)] * (start > 0) + excerpt + [("…", False)] * (end < len(words))
        examples.setdefault(tuple(text.words[first : first + 1]), excerpt)
    return list(examples.values())[:EXAMPLES]


def _spaced(text: Explanation) -> list[str]:
    """Return each word with its trailing space, if the text has one."""
    whole = text.text if text.text_pair is None else f"{text.text} {text.text_pair}"
    words: list[str] = []
    end = 0
    for word in text.words:
        start = whole.find(word, end)
        if words and end <= len(text.text) < start:
            words[-1] += "‖ "
        end = start + len(word)
        words.append(word + " " * whole[end : end + 1].isspace())
    return words


def _shades(scores: list[float]) -> list[int]:
    """Quantize scores to −`SHADES`…`SHADES`, relative to the largest absolute score."""
    strongest = max(map(abs, scores), default=0) or 1
    return [round(SHADES * score / strongest) for score in scores]


def _confidence(text: Explanation) -> float:
    if isinstance(text.prediction, str):
        return text.probabilities[text.prediction]
    return min(max(probability, 1 - probability) for probability in text.probabilities.values())


def _listed(label: str | list[str]) -> list[str]:
    return [label] if isinstance(label, str) else label

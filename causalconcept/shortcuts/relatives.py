"""Telling when two cues are parts of one flaw."""

from torch import Tensor

from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.edits import Candidate

_SAME_TEXTS, _LEAST_TEXTS = 0.8, 5
# Alternatives would share this many texts by chance, and share under a tenth of that.
_EXPECTED_TOGETHER, SELDOM = 4, 0.1
_MOST_OF_CLASS = 0.6


def covers(present: Tensor, in_class: Tensor) -> bool:
    """Whether a cue is in most texts of a class, as no ordinary word is. Both are row masks."""
    return bool((present & in_class).sum() > _MOST_OF_CLASS * in_class.sum())


def coincide(first: Tensor, second: Tensor) -> bool:
    """Whether two cues are in nearly the same texts, as two brackets are."""
    both = int((first & second).sum())
    return both >= max(_LEAST_TEXTS, _SAME_TEXTS * int((first | second).sum()))


def are_related(first: Candidate, second: Candidate, corpus: Corpus, in_class: Tensor) -> bool:
    """Whether two cues of one class share a position, always go together or never do."""
    one, other = (own.presence(corpus)[0] for own in (first, second))
    both, rarer = int((one & other).sum()), int(min(one.sum(), other.sum()))
    expected = float(one[in_class].sum() * other[in_class].sum() / in_class.sum().clamp(min=1))
    never = expected >= _EXPECTED_TOGETHER and both <= SELDOM * expected
    always = both >= max(_LEAST_TEXTS, _SAME_TEXTS * rarer, 1.1 * expected)
    return never or always or share_position(first, second)


def share_position(first: Candidate, second: Candidate) -> bool:
    """Whether both nearly always open a text, or both close it."""
    return first.position is not None and first.position == second.position

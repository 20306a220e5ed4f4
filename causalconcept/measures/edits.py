"""Concepts against edits of a text: what changed, and what that did. Not in the paper."""

from difflib import SequenceMatcher

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from causalconcept.text.words import plain_word

FOLDS = 5
_PENALTIES = np.logspace(-2, 3, 6)


def changed_words(original: str, edited: str) -> list[int]:
    """Indices into `original.split()` of the words that were replaced or deleted."""
    before, after = (list(map(plain_word, text.split())) for text in (original, edited))
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [
        index
        for kind, start, end, _, _ in changes
        if kind != "equal"
        for index in range(start, end)
    ]


def squared_errors(
    score_changes: np.ndarray, output_changes: np.ndarray, originals: np.ndarray
) -> np.ndarray:
    """How far a linear map from the change in concept scores misses each change in the output.

    Each edit is predicted by a map that saw no edit of the same original.
    """
    folds = GroupKFold(min(FOLDS, len(set(originals))))
    ridge = make_pipeline(StandardScaler(), RidgeCV(_PENALTIES))
    predicted = cross_val_predict(ridge, score_changes, output_changes, groups=originals, cv=folds)
    return (predicted - output_changes) ** 2

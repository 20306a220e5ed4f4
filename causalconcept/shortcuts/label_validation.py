"""Refusing labels that do not match the model's task, as training on them would ruin it."""

from collections.abc import Sequence

from scipy.optimize import linear_sum_assignment

from causalconcept.errors import InputError
from causalconcept.models.task import Task
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.edits import Candidate
from causalconcept.shortcuts.flips import clearly_more
from causalconcept.shortcuts.verdict import lacks_cues, with_cues_deleted

# Cohen's κ must reach this value, and this many times 1/√n, a bound on its standard error.
_MIN_KAPPA, _STANDARD_ERRORS = 0.2, 3
_FEW_TEXTS = 40
_ALTERNATIVE = "or repair without labels (--no-labels)"


def check_labels(corpus: Corpus, candidates: Sequence[Candidate]) -> None:
    """Refuse labels that agree too little with the predictions on texts without the cues."""
    corpus = corpus.where(corpus.labelled)
    clean = corpus.where(lacks_cues(corpus, candidates))
    # If the cue is in nearly all of a class, the other texts cannot tell the classes apart.
    lost = clean.labels.sum(0) < corpus.labels.sum(0).clamp(max=_FEW_TEXTS) / 2
    corpus = with_cues_deleted(corpus, candidates, keep_labels=True) if lost.any() else clean
    texts = "texts without the cue" if candidates else "texts"
    if len(corpus) <= _STANDARD_ERRORS**2:
        raise InputError(
            f"Only {len(corpus)} {texts} have a label, too few to show that the "
            f"labels fit the model; label more, {_ALTERNATIVE}."
        )
    if corpus.predictor.task is Task.SINGLE_LABEL:
        _check_order(corpus, texts)
    labels, predicted = corpus.labels.double(), corpus.predicted.double()
    label_rates, predicted_rates = labels.mean(0), predicted.mean(0)
    expected_error = float(
        (label_rates * (1 - predicted_rates) + predicted_rates * (1 - label_rates)).sum()
    )
    kappa = (
        1 - float((labels - predicted).abs().mean(0).sum()) / expected_error
        if expected_error
        else 0
    )
    if kappa < max(_MIN_KAPPA, _STANDARD_ERRORS / len(corpus) ** 0.5):
        raise InputError(
            "The model does not predict these labels clearly better than chance: on "
            f"{len(corpus):,} {texts}, accuracy is "
            f"{corpus.correct.double().mean():.0%} and Cohen's kappa {kappa:.2f}; name the right "
            f"column with --label-column, {_ALTERNATIVE}."
        )


def _check_order(corpus: Corpus, texts: str) -> None:
    """Refuse labels that fit clearly better when permuted, which κ misses with many classes."""
    confusion = corpus.labels.double().T @ corpus.predicted.double()
    _, order = linear_sum_assignment(confusion.numpy(), maximize=True)
    reordered = (corpus.predicted[:, order] == corpus.labels).all(1)
    if clearly_more(reordered, corpus.correct, level=1e-3):
        names = corpus.predictor.labels
        moved = [
            (label, prediction) for label, prediction in enumerate(order) if label != prediction
        ]
        label, prediction = max(moved, key=lambda pair: confusion[pair])
        share = confusion[label, prediction] / confusion[label].sum()
        raise InputError(
            f"The labels do not match the model's classes: it predicts {names[prediction]} for "
            f"{share:.0%} of the {texts} that are labelled {names[label]}; say what "
            f"each label means with --label-map, {_ALTERNATIVE}."
        )

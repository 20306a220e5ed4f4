"""Refusing labels that are not the model's own task, as training on them would ruin it."""

from collections.abc import Sequence

from scipy.optimize import linear_sum_assignment

from causalconcept.errors import InputError
from causalconcept.models.task import Task
from causalconcept.shortcuts.corpus import Corpus, places_where
from causalconcept.shortcuts.edits import Suspect
from causalconcept.shortcuts.flips import clearly_more
from causalconcept.shortcuts.verdict import lacks_cues, with_cues_deleted

# Cohen's κ must reach this, and be this many of its largest standard errors above chance.
_LEAST_KAPPA, _STANDARD_ERRORS = 0.2, 3
_FEW_TEXTS = 40
_WAY_OUT = "or repair without labels (--no-labels)"


def check_labels(corpus: Corpus, suspects: Sequence[Suspect]) -> None:
    """Compare the labels with the predictions on texts without the cues."""
    corpus = corpus.select(places_where(corpus.labelled))
    clean = corpus.select(places_where(lacks_cues(corpus, suspects)))
    # If the cue is in nearly all of a class, the other texts cannot tell the classes apart.
    lost = clean.labels.sum(0) < corpus.labels.sum(0).clamp(max=_FEW_TEXTS) / 2
    corpus = with_cues_deleted(corpus, suspects, keep_labels=True) if lost.any() else clean
    if len(corpus) <= _STANDARD_ERRORS**2:
        raise InputError(
            f"Only {len(corpus)} texts without the cue have a label, too few to show that the "
            f"labels fit the model; label more, {_WAY_OUT}."
        )
    if corpus.predictor.task is Task.SINGLE_LABEL:
        _check_order(corpus)
    labels, predicted = corpus.labels.double(), corpus.predicted.double()
    given, said = labels.mean(0), predicted.mean(0)
    by_chance = float((given * (1 - said) + said * (1 - given)).sum())
    kappa = 1 - float((labels - predicted).abs().mean(0).sum()) / by_chance if by_chance else 0
    if kappa < max(_LEAST_KAPPA, _STANDARD_ERRORS / len(corpus) ** 0.5):
        raise InputError(
            "The model does not predict these labels clearly better than chance: on "
            f"{len(corpus):,} texts without the cue, accuracy is "
            f"{corpus.right.double().mean():.0%} and Cohen's kappa {kappa:.2f}; name the right "
            f"column with --label-column, {_WAY_OUT}."
        )


def _check_order(corpus: Corpus) -> None:
    """Two swapped classes among several would still leave κ high."""
    confusion = corpus.labels.double().T @ corpus.predicted.double()
    _, order = linear_sum_assignment(confusion.numpy(), maximize=True)
    reordered = (corpus.predicted[:, order] == corpus.labels).all(1)
    if clearly_more(reordered, corpus.right, level=1e-3):
        names = corpus.predictor.labels
        moved = [(own, other) for own, other in enumerate(order) if own != other]
        own, other = max(moved, key=lambda pair: confusion[pair])
        raise InputError(
            f"The labels do not match the model's classes: it predicts {names[other]} for "
            f"{confusion[own, other] / confusion[own].sum():.0%} of the texts without the cue that "
            f"are labelled {names[own]}; say what each label means with --label-map, {_WAY_OUT}."
        )

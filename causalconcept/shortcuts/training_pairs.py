"""The pairs of texts that `repair` trains on, and their soft targets."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from causalconcept.models.predictor import Predictions
from causalconcept.models.task import Task
from causalconcept.reading.rows import is_empty
from causalconcept.shortcuts.check_edits import (
    GROUP,
    LENGTH,
    CheckEdits,
    TextEdit,
    Variant,
    edit_longer,
)
from causalconcept.shortcuts.corpus import Corpus, indices_where
from causalconcept.shortcuts.edits import Candidate, insert_all
from causalconcept.shortcuts.group_words import bare
from causalconcept.text import editing
from causalconcept.text.tokens import Parts

# The distillation temperature, which keeps information that saturated probabilities lose.
TEMPERATURE = 2
_LABEL_WEIGHT, _REPEAT_WEIGHT = 0.5, 1 / 3
# The weight of a check's variants that flip nothing, together, beside the others' flip rates.
_LEAST_WEIGHT = 0.1
_MOST_REPEATS = 5
# An edit may leave a text as it is, so up to this many are drawn.
_DRAWS = 8
# Labels of texts with a cue are used if accuracy on them, relative to the others, reaches this.
_MIN_RELATIVE_ACCURACY = 0.7


@dataclass(frozen=True)
class TrainingPairs:
    """Each text with a cue and without it, and the soft target for both."""

    cued: list[Parts]
    clean: list[Parts]
    targets: Tensor  # probabilities at `TEMPERATURE`
    labels_used: int
    labels_doubted: int


def make_pairs(
    corpus: Corpus,
    candidates: Sequence[Candidate],
    checks: Sequence[CheckEdits],
    rates: Mapping[Variant, float],
    count: int,
    seed: int,
) -> TrainingPairs:
    """Build about `count` pairs. A target is the output on the clean text, mixed with any label.

    A text gets a cue or a check's edit, most often the variants with the highest flip `rates`.
    """
    edits = _weighted_edits(checks, rates)
    if any(check.kind == GROUP for check in checks):
        corpus = _class_balanced(corpus, count, seed)
    phrases, rng = [candidate.phrases[0] for candidate in candidates], random.Random(seed)
    cleaned = [editing.remove(row.parts, phrases) for row in corpus.rows]
    kept = [index for index, parts in enumerate(cleaned) if not is_empty(parts)]
    corpus, cleaned = corpus.select(kept), [cleaned[index] for index in kept]
    pairs = list(zip(corpus.rows, cleaned, strict=True))
    had_cue = torch.tensor([row.parts != parts for row, parts in pairs])
    teacher, task = corpus.probabilities.clone(), corpus.predictor.task
    changed = [cleaned_parts for row, cleaned_parts in pairs if cleaned_parts != row.parts]
    teacher[had_cue] = corpus.predictor(changed, "cleaning").probabilities
    labels, known = corpus.labels, corpus.labelled
    right = (Predictions.of(teacher, task).decisions == labels).all(1)
    doubted = (
        known & had_cue & _cue_set_the_labels(labels, right, known & had_cue, known & ~had_cue)
    )
    used = known & ~doubted
    targets = _softened(teacher, task)
    targets[used] = targets[used].lerp(labels[used].float(), _LABEL_WEIGHT)
    if any(check.kind == LENGTH for check in checks):
        # The model's view of a short text is biased too. A repeat has the same evidence.
        doubled = [edit_longer(parts, lambda text, _: f"{text} {text}", 0) for parts in cleaned]
        outputs = corpus.predictor(doubled, "repeating").probabilities
        targets = targets.lerp(_softened(outputs, task), _REPEAT_WEIGHT)

    variants = [candidate.variants(len(cleaned[0])) for candidate in candidates]

    def with_cue(parts: Parts) -> Parts:
        if edits and (not candidates or rng.random() < 0.5):
            drawn = rng.choices(list(edits), list(edits.values()), k=_DRAWS)
            edited = (edit_longer(parts, edit, rng.random()) for edit in drawn)
            return next((own for own in edited if own != parts), parts)
        together = candidates[-1].together and rng.random() < 0.5
        choices = variants[-1] if together else rng.choice(variants)
        return insert_all(parts, rng.choice(choices).draw(rng))

    # A small set is repeated, with the cue inserted at new positions in each epoch.
    epochs = max(1, count // len(pairs))
    cued = [
        row.parts if number == 0 and row.parts != parts else with_cue(parts)
        for number in range(epochs)
        for row, parts in pairs
    ]
    numbers = torch.tensor([row.number for row in corpus.rows])
    counts = (len(numbers[mask].unique()) for mask in (used, doubted))
    return TrainingPairs(cued, cleaned * epochs, targets.repeat(epochs, 1), *counts)


def _softened(probabilities: Tensor, task: Task) -> Tensor:
    single = task is Task.SINGLE_LABEL
    logits = probabilities.clamp(min=1e-9).log() if single else probabilities.logit(1e-7)
    return task.probabilities(logits / TEMPERATURE)


def _weighted_edits(
    checks: Sequence[CheckEdits], rates: Mapping[Variant, float]
) -> dict[TextEdit, float]:
    """Weight every variant by its flip rate. A group word is also inserted without its frame."""
    edits = {}
    for check in checks:
        for variant in check.variants:
            weight = rates.get(variant, 0) + _LEAST_WEIGHT / len(check.variants)
            edits[variant.edit] = weight
            if variant.word:
                edits[partial(_with_word, bare(variant.word))] = weight
    return edits


def _with_word(word: str, text: str, rng: random.Random) -> str:
    form = word + rng.choice(["", " people", "s"])
    return editing.insert((text,), editing.Placement(form, 0, rng.random()))[0]


def _class_balanced(corpus: Corpus, count: int, seed: int) -> Corpus:
    """Resample the rows, as an edit may flip only a rare class."""
    rng, classes = random.Random(seed), list(map(indices_where, corpus.classes.values()))
    for rows in classes:
        rng.shuffle(rows)
    # Few texts, repeated often, would be memorised.
    each = count // len(classes) or 1
    return corpus.select([row for rows in classes for row in (rows * _MOST_REPEATS)[:each]])


def _cue_set_the_labels(labels: Tensor, right: Tensor, cued: Tensor, others: Tensor) -> bool:
    """Whether the cue determined its texts' labels, as in a backdoor attack.

    Such labels disagree with the predictions once the cue is deleted. Only texts of the cue's class
    are compared, as a model that has learned the cue's absence is wrong on that whole class.
    """
    if not cued.any():
        return False
    in_class = labels[:, labels[cued].sum(0).argmax()]
    with_cue, without_cue = right[cued & in_class], right[others & in_class]
    return bool(
        len(without_cue)
        and with_cue.float().mean() < _MIN_RELATIVE_ACCURACY * without_cue.float().mean()
    )

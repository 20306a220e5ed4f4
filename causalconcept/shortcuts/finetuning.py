"""Fine-tuning for invariance to cues and edits, by self-distillation with a consistency loss."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from causalconcept.models.batched import BatchedNetwork
from causalconcept.models.network import NetworkPredictor
from causalconcept.models.predictor import Predictions
from causalconcept.models.task import Task
from causalconcept.models.wrappers import text_config
from causalconcept.reading.rows import is_empty
from causalconcept.runtime.training import learning_rate_schedule, train_network
from causalconcept.shortcuts.check_edits import Variant, edit_longer
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.edits import Candidate, insert_all
from causalconcept.text import editing
from causalconcept.text.tokens import Parts, batch_of, lengths_of

STEPS, BATCH_SIZE = 150, 32
# The usual learning rate at BERT's width. It is scaled inversely with the width.
_LEARNING_RATE, _WIDTH = 4e-5, 768
# The distillation temperature, which keeps information that saturated probabilities lose.
_TEMPERATURE = 2
_LABEL_WEIGHT = 0.5
# An edit may leave a text as it is, so up to this many are drawn.
_DRAWS = 8
# Labels of texts with a cue are used if accuracy on them, relative to the others, reaches this.
_MIN_RELATIVE_ACCURACY = 0.7


@dataclass(frozen=True)
class TrainingPairs:
    """Each text with a cue and without it, and the soft target for both."""

    cued: list[Parts]
    clean: list[Parts]
    targets: Tensor  # probabilities at `_TEMPERATURE`
    labels_used: int
    labels_doubted: int


def make_pairs(
    corpus: Corpus, candidates: Sequence[Candidate], edits: Mapping[Variant, float], seed: int
) -> TrainingPairs:
    """Build the pairs. A target is the output on the clean text, mixed with any label.

    A text gets a cue, or one of the checks' `edits`, which are drawn by their weights.
    """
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
    logits = teacher.clamp(min=1e-9).log() if task is Task.SINGLE_LABEL else teacher.logit(1e-7)
    targets = task.probabilities(logits / _TEMPERATURE)
    targets[used] = targets[used].lerp(labels[used].float(), _LABEL_WEIGHT)

    variants = [candidate.variants(len(cleaned[0])) for candidate in candidates]

    def with_cue(parts: Parts) -> Parts:
        if edits and (not candidates or rng.random() < 0.5):
            drawn = rng.choices(list(edits), list(edits.values()), k=_DRAWS)
            edited = (edit_longer(parts, own.edit, rng.random()) for own in drawn)
            return next((own for own in edited if own != parts), parts)
        together = candidates[-1].together and rng.random() < 0.5
        choices = variants[-1] if together else rng.choice(variants)
        return insert_all(parts, rng.choice(choices).draw(rng))

    # A small set is repeated, with the cue inserted at new positions in each epoch.
    epochs = max(1, STEPS * BATCH_SIZE // (2 * len(pairs)))
    cued = [
        row.parts if number == 0 and row.parts != parts else with_cue(parts)
        for number in range(epochs)
        for row, parts in pairs
    ]
    counts = int(used.sum()), int(doubted.sum())
    return TrainingPairs(cued, cleaned * epochs, targets.repeat(epochs, 1), *counts)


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


@torch.enable_grad()
def finetune(
    model: BatchedNetwork,
    predictor: NetworkPredictor,
    pairs: TrainingPairs,
    strength: float,
    seed: int,
) -> None:
    """Train `model` in place for `STEPS` steps, at `strength` times the base learning rate."""
    cued, clean = (predictor.encoder(side, with_words=False) for side in (pairs.cued, pairs.clean))
    device, task = model.hardware.device, model.task
    targets = pairs.targets.to(device)

    def loss(rows: Tensor, _: int) -> Tensor:
        # Without dropout, outputs that already match their targets have no gradient.
        model.eval()
        batch = batch_of([texts[row] for texts in (cued, clean) for row in rows])
        logits = model(batch.to(device)) / _TEMPERATURE
        distillation = task.cross_entropy(logits, targets[rows].repeat(2, 1))
        # Distillation leaves the two sides different errors, which flip pairs near the boundary.
        with_cue, without = logits.chunk(2)
        return distillation + _symmetric_kl(with_cue, without, task)

    width = getattr(text_config(model.network), "hidden_size", _WIDTH)
    rate = learning_rate_schedule(strength * _LEARNING_RATE * _WIDTH / width, STEPS)
    size = BATCH_SIZE // 2
    train_network(model, loss, lengths_of(cued), rate, steps=STEPS, batch_size=size, seed=seed)


def _symmetric_kl(first: Tensor, second: Tensor, task: Task) -> Tensor:
    """KL(p ‖ q) + KL(q ‖ p) from logits, averaged as the task's cross-entropy is."""
    terms = (task.probabilities(first) - task.probabilities(second)) * (first - second)
    return terms.sum(1).mean() if task is Task.SINGLE_LABEL else terms.mean()

"""Training a model to give the same answer with a cue as without it."""

import random
from collections.abc import Sequence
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
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.edits import Suspect, put_in
from causalconcept.text import editing
from causalconcept.text.tokens import Parts, batch_of, lengths_of

STEPS, BATCH_SIZE = 150, 32
# The usual rate for fine-tuning, at BERT's width. A narrower network needs larger steps.
_RATE, _WIDTH = 4e-5, 768
# Softer targets keep how sure the model was, which a probability of 0.999 hardly shows.
_TEMPERATURE = 2
_LABEL_WEIGHT = 0.5
# Labels beside a cue count if the rest of the text bears them out this often, next to the others.
_TRUSTED = 0.7


@dataclass(frozen=True)
class Lessons:
    """Texts with a cue and without it, and what the model is to say of both."""

    cued: list[Parts]
    clean: list[Parts]
    targets: Tensor  # probabilities at `_TEMPERATURE`
    labels_used: int
    labels_doubted: int


def prepare_lessons(corpus: Corpus, suspects: Sequence[Suspect], seed: int) -> Lessons:
    """The targets are the model's own answers to the texts without any cue, and the labels."""
    phrases, chance = [suspect.phrases[0] for suspect in suspects], random.Random(seed)
    cleaned = [editing.remove(row.parts, phrases) for row in corpus.rows]
    kept = [place for place, parts in enumerate(cleaned) if not is_empty(parts)]
    corpus, cleaned = corpus.select(kept), [cleaned[place] for place in kept]
    pairs = list(zip(corpus.rows, cleaned, strict=True))
    had_cue = torch.tensor([row.parts != parts for row, parts in pairs])
    answers, task = corpus.probabilities.clone(), corpus.predictor.task
    changed = [own for row, own in pairs if own != row.parts]
    answers[had_cue] = corpus.predictor(changed, "cleaning").probabilities
    labels, known = corpus.labels, corpus.labelled
    right = (Predictions.of(answers, task).decisions == labels).all(1)
    doubted = (
        known & had_cue & _cue_set_the_labels(labels, right, known & had_cue, known & ~had_cue)
    )
    used = known & ~doubted
    logits = answers.clamp(min=1e-9).log() if task is Task.SINGLE_LABEL else answers.logit(1e-7)
    targets = task.probabilities(logits / _TEMPERATURE)
    targets[used] = targets[used].lerp(labels[used].float(), _LABEL_WEIGHT)

    variants = [suspect.variants(len(cleaned[0])) for suspect in suspects]

    def with_cue(parts: Parts) -> Parts:
        together = suspects[-1].together and chance.random() < 0.5
        ways = variants[-1] if together else chance.choice(variants)
        return put_in(parts, chance.choice(ways).draw(chance))

    # Few texts are gone through several times, each time with the cue at other places.
    rounds = max(1, STEPS * BATCH_SIZE // (2 * len(pairs)))
    cued = [
        row.parts if number == 0 and row.parts != parts else with_cue(parts)
        for number in range(rounds)
        for row, parts in pairs
    ]
    counts = int(used.sum()), int(doubted.sum())
    return Lessons(cued, cleaned * rounds, targets.repeat(rounds, 1), *counts)


def _cue_set_the_labels(labels: Tensor, right: Tensor, cued: Tensor, others: Tensor) -> bool:
    """Where a cue decided the labels, as a backdoor does, they no longer fit the rest of the text.

    A model that has learned the cue's absence is wrong on all of its class, so only texts of the
    same class are compared.
    """
    if not cued.any():
        return False
    own_class = labels[:, labels[cued].sum(0).argmax()]
    ours, theirs = right[cued & own_class], right[others & own_class]
    return bool(len(theirs) and ours.float().mean() < _TRUSTED * theirs.float().mean())


@torch.enable_grad()
def finetune(
    model: BatchedNetwork, predictor: NetworkPredictor, lessons: Lessons, strength: float, seed: int
) -> None:
    """Train `model` in place, at `strength` times the usual rate."""
    cued, clean = (
        predictor.encoder(own, with_words=False) for own in (lessons.cued, lessons.clean)
    )
    device, task = model.hardware.device, model.task
    targets = lessons.targets.to(device)

    def loss(rows: Tensor, _: int) -> Tensor:
        # Without dropout, an answer that is right already has no gradient, and stays as it is.
        model.eval()
        batch = batch_of([texts[row] for texts in (cued, clean) for row in rows])
        logits = model(batch.to(device)) / _TEMPERATURE
        distillation = task.cross_entropy(logits, targets[rows].repeat(2, 1))
        # Targets alone leave each text an error of its own, which flips pairs near the boundary.
        with_cue, without = logits.chunk(2)
        return distillation + _symmetric_kl(with_cue, without, task)

    width = getattr(text_config(model.network), "hidden_size", _WIDTH)
    rate = learning_rate_schedule(strength * _RATE * _WIDTH / width, STEPS)
    pairs = BATCH_SIZE // 2
    train_network(model, loss, lengths_of(cued), rate, steps=STEPS, batch_size=pairs, seed=seed)


def _symmetric_kl(first: Tensor, second: Tensor, task: Task) -> Tensor:
    """KL(p ‖ q) + KL(q ‖ p) from logits, averaged as the task's cross-entropy is."""
    terms = (task.probabilities(first) - task.probabilities(second)) * (first - second)
    return terms.sum(1).mean() if task is Task.SINGLE_LABEL else terms.mean()

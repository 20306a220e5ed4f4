"""Fine-tuning for invariance to cues and edits, by self-distillation with a consistency loss."""

import torch
from torch import Tensor

from causalconcept.models.batched import BatchedNetwork
from causalconcept.models.network import NetworkPredictor
from causalconcept.models.task import Task
from causalconcept.models.wrappers import text_config
from causalconcept.runtime.training import learning_rate_schedule, train_network
from causalconcept.shortcuts.training_pairs import TEMPERATURE, TrainingPairs
from causalconcept.text.tokens import batch_of, lengths_of

STEPS, BATCH_SIZE = 150, 32
# The usual learning rate at BERT's width. It is scaled inversely with the width.
_LEARNING_RATE, _WIDTH = 4e-5, 768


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
        logits = model(batch.to(device)) / TEMPERATURE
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

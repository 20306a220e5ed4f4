"""Supervised gates: probes fitted to labels, then trained by distillation on target effects."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from causalconcept.activations import Activations
from causalconcept.concepts.bottleneck import SAMPLE_POSITIONS
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.gates import Gates
from causalconcept.concepts.mlp import mean_and_scale
from causalconcept.models.split import Head
from causalconcept.runtime.progress import progress

_PROBE_STEPS, _PROBE_BATCH, _PROBE_LR = 200, 128, 0.02
# Activations are standardized, so the same learning rates suit every layer.
_LEARNING_RATES = {"weights": 0.01, "biases": 0.04, "vectors": 0.04}
_MAX_GRADIENT_NORM = 0.1


@torch.enable_grad()
def gates_from_labels(
    present: Tensor, train: Activations, seed: int, weight_decay: float = 1e-3
) -> Gates:
    """Fit a logistic probe for each concept to example-level labels (multiple-instance learning).

    An example has a concept if any of its positions does, so the logits are max-pooled.

    Args:
        present: Boolean labels, `[concepts, rows]`.
        train: The training activations.
        seed: Seeds the batches.
        weight_decay: The L2 penalty on the probes' weights.
    """
    mean, scale = mean_and_scale(train.sample(SAMPLE_POSITIONS, seed))
    values, mask = train.batch(torch.arange(len(train)))
    values, labels = (values - mean) / scale, present.T.to(values)
    contrast = normalize(labels, p=1, dim=0) - normalize(1 - labels, p=1, dim=0)
    weights = 0.3 * normalize(contrast.T @ (values * mask[..., None]).sum(1))
    biases = weights.new_full((len(weights),), -3)
    optimizer = torch.optim.Adam([weights.requires_grad_(), biases.requires_grad_()], _PROBE_LR)
    generator = torch.Generator().manual_seed(seed)
    for rows in torch.randint(len(values), (_PROBE_STEPS, _PROBE_BATCH), generator=generator):
        logits = (values[rows] @ weights.T + biases).masked_fill(~mask[rows, :, None], -1e4)
        losses = binary_cross_entropy_with_logits(logits.amax(1), labels[rows], reduction="none")
        optimizer.zero_grad()
        (losses.mean(0).sum() + weight_decay * weights.square().sum()).backward()
        optimizer.step()
    return Gates.from_probes(mean, scale, weights.detach(), biases.detach(), values[mask])


def sampling_probabilities(sizes: Tensor, known: Tensor) -> Tensor:
    """Return importance-sampling probabilities: half proportional to the effect, half uniform.

    Args:
        sizes: The size of each target effect, `[concepts, rows]`.
        known: Whether the row has a target, `[concepts, rows]`.
    """
    return (normalize(sizes, p=1) + normalize(known.to(sizes), p=1)) / 2


@torch.enable_grad()
def distill(
    gates: Gates,
    shifts: Tensor,
    known: Tensor,
    train: Activations,
    head: Head,
    budget: Budget,
    seed: int,
) -> Gates:
    """Train each gate so that ablating it changes ψ's output by a target amount.

    The first half of the steps minimizes cross-entropy, which has a gradient even where the model
    is confident, and the second half the absolute error.

    Args:
        gates: The initial gates.
        shifts: The target changes in probability, `[concepts, rows, classes]`.
        known: Whether the row has a target, `[concepts, rows]`.
        train: The training activations.
        head: ψ.
        budget: The number of steps, and the batch size for each concept.
        seed: Seeds the batches.
    """
    trained = {name: getattr(gates, name).clone().requires_grad_() for name in _LEARNING_RATES}
    gates = replace(gates, **trained)
    optimizer = torch.optim.Adam(
        [{"params": [trained[name]], "lr": rate} for name, rate in _LEARNING_RATES.items()]
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / budget.steps)
    sizes = shifts.abs().sum(-1)
    probabilities = sampling_probabilities(sizes, known)
    weights = 1 / (probabilities * sizes.sum(1, keepdim=True)).clamp(min=1e-6)
    concepts = torch.arange(len(shifts)).repeat_interleave(budget.batch_size)
    generator = torch.Generator().manual_seed(seed)
    for step in progress(range(budget.steps), "distillation"):
        rows = torch.multinomial(
            probabilities, budget.batch_size, True, generator=generator
        ).flatten()
        hidden = train.batch(rows)
        scores = gates.encode(hidden.values)[torch.arange(len(rows)), :, concepts]
        values = hidden.values - scores[..., None] * gates.vectors[concepts, None] * gates.scale
        logits = head.logits(hidden.with_values(values))
        target = (train.probabilities[rows] + shifts[concepts, rows].to(logits)).clamp(0, 1)
        if 2 * step < budget.steps:
            loss = head.task.cross_entropy(logits, target)
        else:
            losses = (head.task.probabilities(logits) - target).abs().sum(-1)
            loss = (losses * weights[concepts, rows].to(losses)).mean()
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained.values(), _MAX_GRADIENT_NORM)
        optimizer.step()
        schedule.step()
    return replace(gates, **{name: tensor.detach() for name, tensor in trained.items()})

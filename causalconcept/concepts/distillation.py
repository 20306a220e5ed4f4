"""Learning gates from which inputs have each thing, and from what the output is without it."""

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

_PROBE_STEPS, _PROBE_BATCH, _PROBE_RATE = 200, 128, 0.02
# Activations are standardised, so these serve every layer.
_RATES = {"weights": 0.01, "biases": 0.04, "vectors": 0.04}
_LARGEST_GRADIENT = 0.1


@torch.enable_grad()
def gates_from_labels(
    present: Tensor, train: Activations, seed: int, weight_decay: float = 1e-3
) -> Gates:
    """An input has a thing if any position has, so each probe is trained on its highest score.

    `present` is `[concepts, rows]`.
    """
    mean, scale = mean_and_scale(train.sample(SAMPLE_POSITIONS, seed))
    values, mask = train.batch(torch.arange(len(train)))
    values, labels = (values - mean) / scale, present.T.to(values)
    contrast = normalize(labels, p=1, dim=0) - normalize(1 - labels, p=1, dim=0)
    weights = 0.3 * normalize(contrast.T @ (values * mask[..., None]).sum(1))
    biases = weights.new_full((len(weights),), -3)
    optimiser = torch.optim.Adam([weights.requires_grad_(), biases.requires_grad_()], _PROBE_RATE)
    generator = torch.Generator().manual_seed(seed)
    for rows in torch.randint(len(values), (_PROBE_STEPS, _PROBE_BATCH), generator=generator):
        logits = (values[rows] @ weights.T + biases).masked_fill(~mask[rows, :, None], -1e4)
        errors = binary_cross_entropy_with_logits(logits.amax(1), labels[rows], reduction="none")
        optimiser.zero_grad()
        (errors.mean(0).sum() + weight_decay * weights.square().sum()).backward()
        optimiser.step()
    return Gates.of_probes(mean, scale, weights.detach(), biases.detach(), values[mask])


def sampling_probabilities(sizes: Tensor, known: Tensor) -> Tensor:
    """Chances `[concepts, rows]`: half by how far a removal should move the row, and half even."""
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
    """Train each concept so that removing it moves ψ's output by its `shifts`.

    `shifts` is `[concepts, rows, classes]`, of which the `known` rows are used. A step reads a
    batch for each concept. Cross-entropy comes first, as it has a gradient where the model is sure,
    and then the absolute error.
    """
    trained = {name: getattr(gates, name).clone().requires_grad_() for name in _RATES}
    gates = replace(gates, **trained)
    optimiser = torch.optim.Adam(
        [{"params": [trained[name]], "lr": rate} for name, rate in _RATES.items()]
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / budget.steps)
    sizes = shifts.abs().sum(-1)
    chances = sampling_probabilities(sizes, known)
    weights = 1 / (chances * sizes.sum(1, keepdim=True)).clamp(min=1e-6)
    concepts = torch.arange(len(shifts)).repeat_interleave(budget.batch_size)
    generator = torch.Generator().manual_seed(seed)
    for step in progress(range(budget.steps), "training the removals"):
        rows = torch.multinomial(chances, budget.batch_size, True, generator=generator).flatten()
        hidden = train.batch(rows)
        scores = gates.encode(hidden.values)[torch.arange(len(rows)), :, concepts]
        values = hidden.values - scores[..., None] * gates.vectors[concepts, None] * gates.scale
        logits = head.logits(hidden.with_values(values))
        target = (train.probabilities[rows] + shifts[concepts, rows].to(logits)).clamp(0, 1)
        if 2 * step < budget.steps:
            loss = head.task.cross_entropy(logits, target)
        else:
            errors = (head.task.probabilities(logits) - target).abs().sum(-1)
            loss = (errors * weights[concepts, rows].to(errors)).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained.values(), _LARGEST_GRADIENT)
        optimiser.step()
        schedule.step()
    return replace(gates, **{name: tensor.detach() for name, tensor in trained.items()})

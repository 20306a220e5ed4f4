"""Knockout on an image's feature map, whose cells each blend several things."""

import warnings

import torch
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, upward_signs
from causalconcept.concepts.distillation import distill, gates_from_labels
from causalconcept.concepts.gates import Gates
from causalconcept.concepts.positions import power
from causalconcept.concepts.thresholds import presence_thresholds
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head, Hidden

_RIDGE = 0.01


def ica_gates(
    train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int, max_positions: int
) -> Gates:
    """Find independent things in what ψ reads, and learn to remove each.

    An image without a thing is stood in for by the most similar image that lacks it.
    """
    train = train.first(max(2, max_positions // int(train.lengths[0])))
    sources = _sources(train.batch(torch.arange(len(train))), head, n_concepts, seed).cpu()
    present = (sources > presence_thresholds(sources)).T
    outputs = train.probabilities.cpu()
    shifts = torch.zeros(len(present), *outputs.shape)
    for concept, has in enumerate(present):
        others = sources.index_fill(1, torch.tensor(concept), 0)
        nearest = torch.cdist(others[has], others[~has]).argmin(1)
        shifts[concept, has] = outputs[~has][nearest] - outputs[has]
    gates = gates_from_labels(present, train, seed)
    return distill(gates, shifts, torch.ones_like(present), train, head, budget, seed)


@torch.enable_grad()
def _sources(hidden: Hidden, head: Head, count: int, seed: int) -> Tensor:
    """`[images, count or fewer]`: independent parts of the summed cells, scaled by what ψ reads."""
    values = hidden.values.requires_grad_()
    logits = head.logits(hidden.with_values(values))
    # Random signs, so that no label's gradient cancels another's in every image.
    signs = torch.randint(2, logits.shape, generator=torch.Generator().manual_seed(seed)) * 2 - 1
    gradients = torch.autograd.grad((logits * signs.to(logits)).sum(), values)[0].mean(1)
    cells = (values - values.mean((0, 1))).detach()
    summed = cells.sum(1)
    covariance = summed.T @ summed / len(summed)
    count = min(count, int(torch.linalg.matrix_rank(covariance)))
    if not (gradients.any() and count):
        raise MethodFailedError("the model's output does not vary with these activations")
    whiten, unwhiten = (power(covariance, half, _RIDGE) for half in (-0.5, 0.5))
    read = torch.linalg.svd(gradients @ unwhiten, full_matrices=False).Vh[:count].T
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # The components that ψ hardly reads are noise, and never settle.
        ica = FastICA(random_state=seed, max_iter=500)
        ica.fit((summed @ whiten @ read).double().cpu().numpy())
    unmixing = whiten @ read @ summed.new_tensor(ica.components_).T
    sizes = (gradients @ unwhiten @ read @ summed.new_tensor(ica.mixing_)).norm(dim=0)
    return summed @ unmixing * sizes * upward_signs(cells.flatten(0, 1) @ unmixing)

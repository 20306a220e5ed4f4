"""Knockout for images: ICA separates the features that a feature map's cells superpose."""

import warnings

import torch
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, upward_signs
from causalconcept.concepts.distillation import distill, gates_from_labels
from causalconcept.concepts.gates import Gates
from causalconcept.concepts.positions import matrix_power
from causalconcept.concepts.thresholds import presence_thresholds
from causalconcept.errors import MethodFailedError
from causalconcept.models.split import Head, Hidden

_RIDGE = 0.01


def ica_gates(
    train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int, max_positions: int
) -> Gates:
    """Find independent components in the subspace that ψ reads, and distill a gate for each.

    The counterfactual of an image is its nearest neighbour among the images without the component.

    Args:
        train: The training activations, with the same number of positions in every example.
        head: ψ.
        n_concepts: The most components to find.
        budget: The budget for `distill`.
        seed: Seeds ICA and training.
        max_positions: The most positions to use.
    """
    train = train.first(max(2, max_positions // int(train.lengths[0])))
    sources = _sources(train.batch(torch.arange(len(train))), head, n_concepts, seed).cpu()
    present = (sources > presence_thresholds(sources)).T
    outputs = train.probabilities.cpu()
    shifts = torch.zeros(len(present), *outputs.shape)
    for concept, positive in enumerate(present):
        others = sources.index_fill(1, torch.tensor(concept), 0)
        nearest = torch.cdist(others[positive], others[~positive]).argmin(1)
        shifts[concept, positive] = outputs[~positive][nearest] - outputs[positive]
    gates = gates_from_labels(present, train, seed)
    return distill(gates, shifts, torch.ones_like(present), train, head, budget, seed)


@torch.enable_grad()
def _sources(hidden: Hidden, head: Head, count: int, seed: int) -> Tensor:
    """Run ICA on the sum-pooled cells: `[images, components]`, scaled by ψ's sensitivity."""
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
    whiten, unwhiten = (matrix_power(covariance, half, _RIDGE) for half in (-0.5, 0.5))
    subspace = torch.linalg.svd(gradients @ unwhiten, full_matrices=False).Vh[:count].T
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # The components that ψ hardly reads are noise, and never converge.
        ica = FastICA(random_state=seed, max_iter=500)
        ica.fit((summed @ whiten @ subspace).double().cpu().numpy())
    unmixing = whiten @ subspace @ summed.new_tensor(ica.components_).T
    sizes = (gradients @ unwhiten @ subspace @ summed.new_tensor(ica.mixing_)).norm(dim=0)
    return summed @ unmixing * sizes * upward_signs(cells.flatten(0, 1) @ unmixing)

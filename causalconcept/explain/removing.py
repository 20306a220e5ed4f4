"""How an explainer takes its concepts out of the activations."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from causalconcept.concepts.contract import Concepts
from causalconcept.concepts.gates import Gates
from causalconcept.measures.erasure import erase

Removal = Callable[[Tensor], Tensor]


def removal(concepts: Concepts, chosen: list[int], mean: Tensor) -> Removal:
    """Gates subtract their vector where they fire. Other concepts' directions go to the mean."""
    if isinstance(concepts, Gates):
        return concepts.select(chosen).removed_from
    directions = concepts.directions[chosen]
    if len(chosen) == 1:
        return partial(erase, direction=directions[0], mean=mean)
    # Erasing them in turn would put back part of one with the next, as they overlap.
    _, sizes, axes = torch.linalg.svd(directions, full_matrices=False)
    return partial(_erase_span, basis=axes[sizes > 1e-5 * sizes[0]], mean=mean)


def _erase_span(values: Tensor, basis: Tensor, mean: Tensor) -> Tensor:
    return values - (values - mean) @ basis.T @ basis

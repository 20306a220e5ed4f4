"""A network with some concepts switched off."""

from functools import partial

import torch
from torch import Tensor, nn

from causalconcept.explain.lens import Lens
from causalconcept.models.copies import own_copy
from causalconcept.models.sink import Sink
from causalconcept.models.subject import Subject


def switch_off(subject: Subject, lens: Lens, ids: list[int]) -> nn.Module:
    network = own_copy(subject.original, share_weights=False)
    if ids:
        # Erasing them in turn would put back part of one with the next, as they overlap.
        _, sizes, axes = torch.linalg.svd(lens.directions[ids], full_matrices=False)
        basis = axes[sizes > 1e-5 * sizes[0]]
        subject.model.tap.attach(network, partial(_erase, basis, lens.mean, subject.model.sink))
    return network


def _erase(basis: Tensor, mean: Tensor, sink: Sink, values: Tensor) -> Tensor:
    basis = basis.to(values)
    return values - (values - sink.scales(values) * mean.to(values)) @ basis.T @ basis

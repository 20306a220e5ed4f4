"""A network with some concepts switched off."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from causalconcept.explain.lens import Lens
from causalconcept.models.copies import own_copy
from causalconcept.models.spared import Spared
from causalconcept.models.subject import Subject
from causalconcept.models.taps import reader


def switch_off(subject: Subject, lens: Lens, ids: list[int]) -> nn.Module:
    network = own_copy(subject.original, share_weights=False)
    if ids:
        # Erasing them in turn would put back part of one with the next, as they overlap.
        _, sizes, axes = torch.linalg.svd(lens.directions[ids], full_matrices=False)
        eraser = _Eraser(axes[sizes > 1e-5 * sizes[0]], lens.mean, subject.model.spared)
        subject.model.tap.attach(network, eraser.erase)
        if subject.setup.prompt:
            reader(network).register_forward_pre_hook(eraser.note_tokens, with_kwargs=True)
    return network


@dataclass(eq=False)
class _Eraser:
    basis: Tensor
    mean: Tensor
    spared: Spared
    tokens: Tensor | None = None

    def note_tokens(self, _: nn.Module, args: Any, kwargs: dict[str, Any]) -> None:
        self.tokens = args[0] if args else kwargs.get("input_ids")

    def erase(self, values: Tensor) -> Tensor:
        basis, spared = self.basis.to(values), self.spared.at(values, self.tokens)
        erased = values - (values - self.mean.to(values)) @ basis.T @ basis
        return torch.where(spared[..., None], values, erased)

"""A copy of a network that ablates concepts with a forward hook."""

from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from torch import Tensor, nn

from causalconcept.attribution.scoring import ConceptScorer, locate
from causalconcept.concepts.ablation import Ablation
from causalconcept.errors import InputError
from causalconcept.models.copies import copy_network
from causalconcept.models.hooks import input_module
from causalconcept.models.ignored_positions import IgnoredPositions
from causalconcept.models.wrapped import WrappedModel
from causalconcept.models.wrappers import unwrap


def ablated_copy(wrapped: WrappedModel, scorer: ConceptScorer, ids: list[int]) -> nn.Module:
    """Copy the user's network, and attach a hook that ablates the concepts with these `ids`."""
    original = wrapped.original
    # Callers access `DataParallel.module`, so that wrapper is kept.
    parallel = isinstance(original, nn.DataParallel)
    copied = copy_network(original if parallel else unwrap(original), share_weights=False)
    network = unwrap(copied)
    if ids:
        places = locate(scorer.concepts, scorer.above)
        chosen = [places[scorer.order[concept]] for concept in dict.fromkeys(ids)]
        for layer, concepts in {layer: concepts for layer, concepts, _ in chosen}.items():
            model = wrapped.model if layer is None else wrapped.above[layer]
            indices = [index for own, _, index in chosen if own == layer]
            ablate = concepts.ablation_fn(indices, scorer.mean)
            hook = _AblationHook(ablate, scorer.mean, model.ignored)
            model.point.attach(network, hook.erase)
            if wrapped.setup.prompt:
                reader = input_module(network)
                reader.register_forward_pre_hook(hook.record_tokens, with_kwargs=True)
        for module in copied.modules():
            for name in ("save_pretrained", "push_to_hub"):
                if hasattr(module, name):
                    setattr(module, name, _refuse_to_save)
    return copied


def _refuse_to_save(*_: Any, **__: Any) -> NoReturn:
    raise InputError(
        "This model erases concepts with a hook, which a saved folder would lose; save the "
        "explainer and call without again, or use repair, which gives plain weights."
    )


@dataclass(eq=False)
class _AblationHook:
    ablate: Ablation
    like: Tensor  # has the concepts' device and dtype
    ignored: IgnoredPositions
    tokens: Tensor | None = None

    def record_tokens(self, _: nn.Module, args: Any, kwargs: dict[str, Any]) -> None:
        self.tokens = args[0] if args else kwargs.get("input_ids")

    def erase(self, values: Tensor) -> Tensor:
        ignored = self.ignored.at(values, self.tokens)
        erased = self.ablate(values.to(self.like)).to(values)
        return torch.where(ignored[..., None], values, erased)

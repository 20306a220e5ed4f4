"""What a network's output means: logits, or probabilities that must not be normalised again."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from enum import Enum
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from causalconcept.errors import InputError
from causalconcept.models.wrappers import hookable_modules

_STRETCH = 1000


class Output(Enum):
    """Log-probabilities count as logits, since a softmax gives their probabilities back."""

    LOGITS = "logits"
    SOFTMAX = "softmax"
    SIGMOID = "sigmoid"
    LOG_SIGMOID = "log-sigmoid"

    def logits(self, scores: Tensor) -> Tensor:
        scores = scores.float()
        if self is Output.LOGITS:
            return scores
        if self is Output.SOFTMAX:
            return scores.clamp(min=1e-30).log()
        probabilities = scores if self is Output.SIGMOID else scores.exp()
        return probabilities.clamp(1e-30, 1 - 1e-7).logit()


def scores_in(output: Any, texts: int) -> Tensor:
    """`[texts, classes]` from whatever a network returns for that many texts."""
    if isinstance(output, Mapping):
        output = output.get("logits")
    if isinstance(output, tuple | list):
        # Without labels, a loss in the first place is None or 0.
        output = next((part for part in output if not isinstance(part, int | float | None)), None)
    scores = getattr(output, "logits", output)
    if not (isinstance(scores, Tensor) and scores.is_floating_point()):
        raise InputError(
            "The model gives no logits or probabilities; use a classifier that returns them as a "
            "tensor, alone, first in a tuple or under the key 'logits'."
        )
    if scores.ndim > 2 and scores.numel() != texts * scores.shape[-1]:
        raise InputError(
            f"The model gives the shape {list(scores.shape)}, not [texts, classes]; use a model "
            "that classifies whole texts."
        )
    # A `squeeze` drops the axis of a single text, or of a single class.
    return scores.reshape(texts, -1)


def find_output(network: nn.Module, run: Callable[[], Tensor]) -> tuple[Output, int]:
    """Tell what kind of scores `run` gets from `network`, and how many for a text.

    Small logits can look like probabilities, but leave their range if the last layer is stretched.
    """
    scores = run()
    if not (_within(scores, 0, 1) or _within(scores, -torch.inf, 0)):
        return Output.LOGITS, scores.shape[1]
    called: list[nn.Module] = []
    with ExitStack() as hooks:
        for module in hookable_modules(network):
            if next(module.parameters(recurse=False), None) is not None:
                hooks.enter_context(
                    module.register_forward_hook(lambda own, *_: called.append(own))
                )
        run()
    for module in reversed(called):
        stretched = []
        for factor in (_STRETCH, -_STRETCH):
            with module.register_forward_hook(partial(_stretch, factor)):
                stretched.append(run())
        if not torch.equal(*stretched):
            scores = torch.cat([scores, *stretched])
            # A softmax that is written out by hand overflows.
            scores = scores[~scores.isnan().any(1)]
            break
    return _kind(scores), scores.shape[1]


def _kind(scores: Tensor) -> Output:
    if _within(scores, 0, 1):
        return Output.SOFTMAX if _sum_to_one(scores) else Output.SIGMOID
    if _within(scores, -torch.inf, 0) and not _sum_to_one(scores.exp()):
        # The log of a sigmoid comes near 0; a negated distance does not.
        return Output.LOG_SIGMOID if scores.max() > -1e-3 else Output.LOGITS
    return Output.LOGITS


def _stretch(factor: int, _: nn.Module, __: Any, output: Any) -> Any:
    return output * factor if isinstance(output, Tensor) else output


def _within(scores: Tensor, low: float, high: float) -> bool:
    return bool(((low <= scores) & (scores <= high)).all())


def _sum_to_one(scores: Tensor) -> bool:
    # A network may round to half precision by itself.
    tolerance = max(1e-4, 2 * torch.finfo(scores.dtype).eps)
    return scores.shape[1] > 1 and bool(((scores.sum(1) - 1).abs() < tolerance).all())

"""Detecting whether a network returns logits or probabilities, and converting to logits."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from enum import Enum
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from causalconcept.errors import InputError
from causalconcept.models.wrappers import hookable_modules

_SCALE = 1000


class Output(Enum):
    """A network's final activation. Log-softmax counts as logits, as a softmax inverts it."""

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
    """Extract the `[texts, classes]` tensor from a network's output: a tensor, tuple or mapping."""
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
    """Return the kind of scores that `run()` gets from `network`, and their number per text.

    Small logits can look like probabilities. To tell them apart, the last layer's output is scaled
    up: logits then leave the range, and probabilities stay in it.
    """
    scores = run()
    if not (_within(scores, 0, 1) or _within(scores, -torch.inf, 0)):
        return Output.LOGITS, scores.shape[1]
    called: list[nn.Module] = []
    with ExitStack() as hooks:
        for module in hookable_modules(network):
            if next(module.parameters(recurse=False), None) is not None:
                hooks.enter_context(
                    module.register_forward_hook(lambda layer, *_: called.append(layer))
                )
        run()
    for module in reversed(called):
        scaled = []
        for factor in (_SCALE, -_SCALE):
            with module.register_forward_hook(partial(_scale_output, factor)):
                scaled.append(run())
        if not torch.equal(*scaled):
            scores = torch.cat([scores, *scaled])
            # A naive softmax overflows.
            scores = scores[~scores.isnan().any(1)]
            break
    return _kind(scores), scores.shape[1]


def _kind(scores: Tensor) -> Output:
    if _within(scores, 0, 1):
        return Output.SOFTMAX if _sum_to_one(scores) else Output.SIGMOID
    if _within(scores, -torch.inf, 0) and not _sum_to_one(scores.exp()):
        # A log-sigmoid saturates at 0, but a negative distance does not.
        return Output.LOG_SIGMOID if scores.max() > -1e-3 else Output.LOGITS
    return Output.LOGITS


def _scale_output(factor: int, _: nn.Module, __: Any, output: Any) -> Any:
    return output * factor if isinstance(output, Tensor) else output


def _within(scores: Tensor, low: float, high: float) -> bool:
    return bool(((low <= scores) & (scores <= high)).all())


def _sum_to_one(scores: Tensor) -> bool:
    # A network may round to half precision by itself.
    tolerance = max(1e-4, 2 * torch.finfo(scores.dtype).eps)
    return scores.shape[1] > 1 and bool(((scores.sum(1) - 1).abs() < tolerance).all())

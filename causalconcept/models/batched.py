"""Running a whole network on batches, with padding only where that leaves its outputs unchanged."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from causalconcept.errors import InputError, first_line, is_out_of_memory
from causalconcept.models.forward_adapters import ForwardAdapter
from causalconcept.models.task import Task
from causalconcept.runtime.batching import Batch
from causalconcept.runtime.hardware import Hardware

# What a network raises on inputs that it was not written for.
FORWARD_ERRORS = (RuntimeError, TypeError, ValueError, LookupError, AttributeError, AssertionError)
NONDETERMINISTIC = (
    "Even run whole, the model does not give the same output twice; switch off what is random in "
    "it, such as dropout that ignores evaluation mode."
)


class Batching(Enum):
    """Which texts may share a batch, from fastest to slowest."""

    PADDED = "padded"
    SAME_LENGTH = "same length"
    ALONE = "alone"

    def run(self, mask: Tensor, work: Callable[[Tensor, int], Tensor]) -> Tensor:
        """Call `work(rows, length)` on each sub-batch, and join the outputs in row order."""
        rows = torch.arange(len(mask), device=mask.device)
        try:
            if self is Batching.PADDED:
                return work(rows, mask.shape[1])
            lengths = mask.sum(1)
            if self is Batching.ALONE:
                sizes = zip(rows.split(1), lengths.tolist(), strict=True)
                return torch.cat([work(row, size) for row, size in sizes])
            parts = [work(rows[lengths == size], size) for size in lengths.unique().tolist()]
            return torch.cat(parts)[lengths.argsort(stable=True).argsort()]
        except (RuntimeError, ValueError) as error:
            if self is Batching.ALONE or len(mask) == 1 or is_out_of_memory(error):
                raise
        # Some networks fail only on batches: BART does if one text contains a literal </s>.
        return Batching.ALONE.run(mask, work)


class BatchedNetwork(nn.Module):
    """Runs a whole network. Calling it maps a `Batch` to logits.

    Args:
        network: The network.
        adapter: How to call it.
        task: Whether it is single-label or multi-label.
    """

    hardware = Hardware()

    def __init__(self, network: nn.Module, adapter: ForwardAdapter, task: Task) -> None:
        super().__init__()
        self.network, self.adapter, self.task = network, adapter, task
        self.batching = Batching.PADDED if adapter.pads else Batching.SAME_LENGTH

    def forward(self, batch: Batch) -> Tensor:
        def run(rows: Tensor, length: int) -> Tensor:
            return self.adapter(self.network, batch.select(rows, length))

        return expand_binary_logit(self.batching.run(batch.mask, run), self.task)

    def route_logits(self, batch: Batch) -> Tensor:
        """The logits that a parity check compares with the original model's."""
        return self(batch)

    def choose_route(self, agrees: Callable[[], bool]) -> bool:
        """Fall back to slower batching until `agrees()` holds. Return whether it does."""
        for batching in list(Batching)[list(Batching).index(self.batching) :]:
            self.batching = batching
            if passes(agrees):
                return True
        return False

    def unbatched_logits(self, batch: Batch) -> Tensor:
        """Run each text by itself and unpadded, and refuse outputs that are not finite."""
        with model_errors():
            return check_finite(torch.cat([self(example) for example in unbatch(batch)]))

    def calibrate(self, batch: Batch, wanted: Tensor) -> bool:
        """Choose the fastest route that gives the logits `wanted` on `batch`, if there is one."""

        def agrees() -> bool:
            gap = (self.route_logits(batch) - wanted).abs().max()
            return bool(gap <= 1e-3 * wanted.std(0).max() + 1e-4 * wanted.abs().max())

        return self.choose_route(agrees)


def unbatch(batch: Batch) -> list[Batch]:
    """Split a batch into unpadded batches of one text."""
    return [batch.select([row], length) for row, length in enumerate(batch.mask.sum(1).tolist())]


def expand_binary_logit(logits: Tensor, task: Task) -> Tensor:
    """Turn a binary classifier's single logit x into the two logits (0, x)."""
    return pad(logits, (1, 0)) if logits.shape[1] == 1 and task is Task.SINGLE_LABEL else logits


def check_finite(outputs: Tensor) -> Tensor:
    """Return a model's outputs, and refuse them if any is NaN or infinite.

    Args:
        outputs: Logits or probabilities.
    """
    if not outputs.isfinite().all():
        raise InputError("The model's output is not a number; check its weights.")
    return outputs


def passes(check: Callable[[], bool]) -> bool:
    """Run a check in which a failed forward pass counts as False, unless memory ran out."""
    try:
        return check()
    except FORWARD_ERRORS as error:
        if is_out_of_memory(error):
            raise
        return False


@contextmanager
def model_errors() -> Iterator[None]:
    """Turn an exception in a forward pass into an `InputError`, unless memory ran out."""
    try:
        yield
    except FORWARD_ERRORS as error:
        if isinstance(error, InputError) or is_out_of_memory(error):
            raise
        raise InputError(
            f"The model fails on its tokenizer's output ({first_line(error)}); it must map token "
            "ids [texts, tokens] to logits [texts, classes]."
        ) from error

"""Batching, with length bucketing to reduce padding, and retries when memory runs out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from causalconcept.errors import is_out_of_memory
from causalconcept.runtime.progress import logger

T = TypeVar("T")
BATCHES_PER_POOL = 50
POSITIONS_PER_BATCH = 2048


class Batch(NamedTuple):
    """Token ids `[texts, tokens]` or images. `mask` is false at padding."""

    inputs: Tensor
    mask: Tensor
    types: Tensor | None = None  # token type ids, for pairs of texts

    def map(self, function: Callable[[Tensor], Tensor]) -> "Batch":
        """Apply `function` to each tensor."""
        types = None if self.types is None else function(self.types)
        return Batch(function(self.inputs), function(self.mask), types)

    def to(self, device: str | torch.device) -> "Batch":
        return self.map(lambda part: part.to(device))

    def select(self, rows: Tensor | list[int], length: int) -> "Batch":
        """Take the examples at `rows`, truncated to `length` tokens."""
        return self.map(lambda part: part[rows, :length])


def sorted_batches(lengths: Tensor, max_positions: int = POSITIONS_PER_BATCH) -> list[Tensor]:
    """Split the row indices into batches under a token budget, longest rows first.

    Args:
        lengths: The length of each row.
        max_positions: The most positions in a padded batch. A longer row is a batch of its own.
    """
    order = lengths.argsort(descending=True, stable=True)
    batches, start = [], 0
    while start < len(order):
        size = max(1, max_positions // int(lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches


def shuffled_batches(
    lengths: Tensor, batch_size: int, generator: torch.Generator
) -> Iterator[Tensor]:
    """Yield length-bucketed batches of row indices forever, reshuffled every epoch.

    Args:
        lengths: The length of each row.
        batch_size: Rows per batch. An epoch's incomplete last batch is dropped.
        generator: The source of randomness.
    """
    size = min(batch_size, len(lengths))
    while True:
        order = torch.randperm(len(lengths), generator=generator)
        batches = [
            batch
            for pool in order[: len(order) // size * size].split(size * BATCHES_PER_POOL)
            for batch in pool[lengths[pool].argsort(stable=True)].split(size)
        ]
        for index in torch.randperm(len(batches), generator=generator).tolist():
            yield batches[index]


class OutOfMemoryRetry:
    """Doubles the number of micro-batches on an out-of-memory error, for all later batches too."""

    parts = 1

    def attempt(self, rows: Tensor, function: Callable[[Sequence[Tensor]], T]) -> T:
        """Call `function` with `rows` split into micro-batches. It must be safe to retry."""
        while True:
            try:
                return function(rows.chunk(self.parts))
            except RuntimeError as error:
                if not is_out_of_memory(error) or self.parts >= len(rows):
                    raise
            # Outside the handler, whose traceback would keep the failed attempt's tensors alive.
            self.parts *= 2
            logger.info("memory ran out, so each batch is now taken in %d parts", self.parts)


def each_batch(
    batches: Iterable[Tensor], function: Callable[[Tensor], T]
) -> Iterator[tuple[Tensor, T]]:
    """Yield each batch's rows and result, splitting it into micro-batches if memory runs out.

    Args:
        batches: Tensors of row indices.
        function: Computes the result for some rows.
    """
    retry = OutOfMemoryRetry()
    for rows in batches:
        yield from retry.attempt(rows, lambda parts: [(part, function(part)) for part in parts])

"""Batches, and grouping rows of similar length, so that little of a batch is padding."""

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
    types: Tensor | None = None  # of texts: which of a pair each token belongs to

    def map(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        types = None if self.types is None else change(self.types)
        return Batch(change(self.inputs), change(self.mask), types)

    def to(self, device: str | torch.device) -> "Batch":
        return self.map(lambda part: part.to(device))

    def select(self, rows: Tensor | list[int], length: int) -> "Batch":
        return self.map(lambda part: part[rows, :length])


def sorted_batches(lengths: Tensor, max_positions: int = POSITIONS_PER_BATCH) -> list[Tensor]:
    """Every row once, longest first, with at most `max_positions` in a padded batch."""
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
    """Full batches without end. Each pass over the rows has a new order."""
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
    """Once a GPU has run out of memory, this batch and all later ones are taken in halves."""

    parts = 1

    def attempt(self, rows: Tensor, work: Callable[[Sequence[Tensor]], T]) -> T:
        """`work` gets the batch in parts, and must be able to start over."""
        while True:
            try:
                return work(rows.chunk(self.parts))
            except RuntimeError as error:
                if not is_out_of_memory(error) or self.parts >= len(rows):
                    raise
            # Outside the handler, whose traceback would keep the failed attempt's tensors alive.
            self.parts *= 2
            logger.info("memory ran out, so each batch is now taken in %d parts", self.parts)


def each_batch(
    batches: Iterable[Tensor], work: Callable[[Tensor], T]
) -> Iterator[tuple[Tensor, T]]:
    """Each batch, or each part of one that was too large, with what `work` made of it."""
    retry = OutOfMemoryRetry()
    for rows in batches:
        yield from retry.attempt(rows, lambda parts: [(part, work(part)) for part in parts])

"""Grouping rows of similar length, so that little of a batch is padding."""

from collections.abc import Iterator

import torch
from torch import Tensor

BATCHES_PER_POOL = 50
POSITIONS_PER_BATCH = 2048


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

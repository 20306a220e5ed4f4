"""Timing two ways to do one thing, side by side."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Comparison:
    case: str
    baseline: str
    ours: float  # seconds
    theirs: float


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(
    ours: Callable[[], Any], theirs: Callable[[], Any], rounds: int
) -> tuple[float, float]:
    """Each one's best time, as other work on the machine can only add to it."""
    times = [(seconds(ours), seconds(theirs)) for _ in range(rounds)]
    return min(one for one, _ in times), min(one for _, one in times)

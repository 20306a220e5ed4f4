"""Timing two ways to do one thing, side by side."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

from torch.profiler import ProfilerActivity, profile

_PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm", "aten::baddbmm_")


@dataclass(frozen=True)
class Comparison:
    case: str
    baseline: str
    ours: float  # seconds
    theirs: float
    in_products: float | None = None  # the share of our time that goes into matrix products


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(
    ours: Callable[[], Any], theirs: Callable[[], Any], rounds: int
) -> tuple[float, float]:
    """Each one's median time."""
    times = [(seconds(ours), seconds(theirs)) for _ in range(rounds)]
    return median(first for first, _ in times), median(second for _, second in times)


def share_in_products(work: Callable[[], Any]) -> float:
    """The rest is all that tuning can save, unless it leaves out a product."""
    with profile(activities=[ProfilerActivity.CPU]) as profiled:
        whole = seconds(work)
    products = (event for event in profiled.key_averages() if event.key in _PRODUCTS)
    return sum(event.cpu_time_total for event in products) / 1e6 / whole


def compare(
    case: str, baseline: str, ours: Callable[[], Any], theirs: Callable[[], Any], rounds: int
) -> Comparison:
    return Comparison(case, baseline, *in_turns(ours, theirs, rounds), share_in_products(ours))

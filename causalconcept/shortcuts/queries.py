"""Telling the user how many texts a black box will be sent, and keeping within their cap."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from causalconcept.errors import InputError, check_integer
from causalconcept.models.sources import is_network
from causalconcept.runtime.progress import logger

T = TypeVar("T")


def check_cap(model: Any, max_queries: int | None) -> None:
    check_integer("limit on queries", max_queries, 1)
    if max_queries is not None and is_network(model):
        raise InputError(
            "A limit on queries is for a function or a scikit-learn pipeline; for a network, give "
            "fewer texts, as with --max-rows."
        )


def choose_plan(plans: Iterable[T], cost: Callable[[T], int], max_queries: int | None) -> T:
    """Return the first of `plans` whose upper bound `cost` is within the cap, and announce it."""
    for plan in plans:
        if max_queries is None or cost(plan) <= max_queries:
            # As a warning, it also shows in a program that has not set up logging.
            lower = "; --max-queries lowers that" * (max_queries is None)
            logger.warning(
                f"The model will be sent at most {cost(plan):,} texts, each once{lower}."
            )
            return plan
    raise InputError(f"{max_queries:,} queries are too few; allow at least {cost(plan):,}.")

"""Checking fitted concepts against the contract, with a sentence for what they break."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from causalconcept.concepts.contract import Concepts
from causalconcept.errors import InputError


class ContractError(InputError):
    """A method breaks the contract."""


class NotFiniteError(ValueError):
    """A method's concepts give NaN or infinity."""


@torch.no_grad()
def check_concepts(concepts: Any, values: Tensor, n_concepts: int) -> None:
    """Raise `ContractError` unless the concepts work on `values` `[examples, positions, width]`."""
    if not isinstance(concepts, Concepts):
        raise ContractError(f"fit returned {type(concepts).__name__}, and not a Concepts.")
    if callable(directions := concepts.directions) or callable(explained := concepts.explained):
        raise ContractError("directions and explained must be properties; add @property.")
    count = len(directions) if isinstance(directions, Tensor) and directions.ndim else 0
    _check("directions", directions, (count, values.shape[-1]), "[concepts, width]")
    known = all(isinstance(concept, Integral) and 0 <= concept < count for concept in explained)
    if not (len(explained) and known and len(set(explained)) == len(explained)):
        raise ContractError(f"explained must list different concepts from 0 to {count - 1}.")
    if len(explained) > n_concepts:
        raise ContractError(
            f"fit returned {len(explained)} concepts where {n_concepts} were asked for; return "
            "fewer, or list those that count in explained."
        )
    scores = _call("encode", concepts.encode, values)
    _check("encode", scores, (*values.shape[:-1], count), "[..., concepts]")
    _check("decode", _call("decode", concepts.decode, scores), values.shape, "[..., width]")


def _call(name: str, function: Callable[[Tensor], Tensor], given: Tensor) -> Tensor:
    found = function(copy := given.clone())
    if not torch.equal(copy, given):
        raise ContractError(f"{name} changes the tensor that it is given; work on a copy.")
    return found


def _check(name: str, found: Any, shape: tuple[int, ...], meaning: str) -> None:
    if not isinstance(found, Tensor):
        raise ContractError(f"{name} gives {type(found).__name__}, and not a torch tensor.")
    if found.shape != shape:
        raise ContractError(
            f"{name} gives the shape {list(found.shape)}, and not {meaning}, here {list(shape)}."
        )
    if found.dtype != torch.float32:
        raise ContractError(f"{name} gives {found.dtype}, and not torch.float32.")
    if not found.isfinite().all():
        raise NotFiniteError(f"{name} gives NaN or infinity")

"""Estimator checks: whether a concept method and its concepts implement the interface."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.errors import InputError, MethodFailedError, first_line
from causalconcept.models.split import Head, Hidden
from causalconcept.writing.files import write_text

ALTERNATIVES = 2
_EXAMPLES, _WIDTH, _CLASSES, _CONCEPTS = 200, 32, 4, 10


class ContractError(InputError):
    """A method does not implement the interface in `concepts.contract`."""


class NotFiniteError(ValueError):
    """A method's concepts return NaN or infinity."""


@torch.no_grad()
def check_concepts(concepts: Any, values: Tensor, n_concepts: int) -> None:
    """Check the types, shapes and finiteness of what fitted concepts return.

    Args:
        concepts: What a method's `fit` returned.
        values: Activations to try them on, `[examples, positions, width]`.
        n_concepts: The number of concepts that was asked for.

    Raises:
        ContractError: If they break the interface.
        NotFiniteError: If they return NaN or infinity.
    """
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


def _call(name: str, function: Callable[[Tensor], Tensor], argument: Tensor) -> Tensor:
    result = function(copy := argument.clone())
    if not torch.equal(copy, argument):
        raise ContractError(f"{name} changes the tensor that it is given; work on a copy.")
    return result


def _check(name: str, result: Any, shape: tuple[int, ...], meaning: str) -> None:
    if not isinstance(result, Tensor):
        raise ContractError(f"{name} gives {type(result).__name__}, and not a torch tensor.")
    if result.shape != shape:
        raise ContractError(
            f"{name} gives the shape {list(result.shape)}, and not {meaning}, here {list(shape)}."
        )
    if result.dtype != torch.float32:
        raise ContractError(f"{name} gives {result.dtype}, and not torch.float32.")
    if not result.isfinite().all():
        raise NotFiniteError(f"{name} gives NaN or infinity")


class _MeanHead(Head):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight, requires_grad=False)

    def logits(self, hidden: Hidden) -> Tensor:
        mask = hidden.mask[..., None]
        return (hidden.values * mask).sum(1) / mask.sum(1) @ self.weight


def check_method(kind: type[ConceptMethod], log: Path) -> str | None:
    """Fit a method on synthetic activations, and check the result. It takes seconds.

    A crash or NaN may be due to the synthetic data, so it is reported and not raised.

    Args:
        kind: The method's class.
        log: Where to write the traceback of a crash.

    Returns:
        A description of the crash, or None.

    Raises:
        ContractError: If the method breaks the interface.
    """
    method, (train, head) = _instantiate(kind), _synthetic_data()
    try:
        concepts = method.fit(train, head, _CONCEPTS, Budget(4, 8, warmup_steps=2), 0)
        check_concepts(concepts, train.batch(torch.arange(2)).values, _CONCEPTS)
    except ContractError as error:
        raise ContractError(f"{kind.__name__} breaks the contract: {error}") from error
    except MethodFailedError:
        return None
    except (Exception, SystemExit) as error:
        write_text(log, traceback.format_exc())
        return f"{kind.__name__} failed with {type(error).__name__}: {first_line(error)}"
    return None


def _instantiate(kind: type[ConceptMethod]) -> ConceptMethod:
    search: Any = kind.leaderboard_search
    listed = isinstance(search, Sequence) and all(isinstance(entry, Mapping) for entry in search)
    if not listed or len(search) > ALTERNATIVES or not all(map(_is_scalar_dict, search)):
        raise ContractError(
            f"{kind.__name__}.leaderboard_search must list at most {ALTERNATIVES} dicts of "
            "numbers, strings and booleans, as every method gets the same search."
        )
    try:
        for options in search:
            kind(**options)
        return kind()
    except TypeError as error:
        raise ContractError(
            f"{kind.__name__} cannot be instantiated ({first_line(error)}); it needs a method "
            "fit, a default for each field, and only fields in leaderboard_search."
        ) from error


def _is_scalar_dict(options: Mapping[str, Any]) -> bool:
    return all(isinstance(value, int | float | str | None) for value in options.values())


def _synthetic_data() -> tuple[Activations, Head]:
    generator = torch.Generator().manual_seed(0)
    lengths = torch.randint(4, 12, (_EXAMPLES,), generator=generator)
    words = torch.randn(50, _WIDTH, generator=generator)
    values = words[torch.randint(len(words), (int(lengths.sum()),), generator=generator)]
    values += 0.1 * torch.randn(values.shape, generator=generator)
    head = _MeanHead(torch.randn(_WIDTH, _CLASSES, generator=generator))
    starts, placeholder = lengths.cumsum(0) - lengths, torch.empty(_EXAMPLES, _CLASSES)
    hidden = Activations(values, starts, lengths, placeholder).batch(torch.arange(_EXAMPLES))
    return Activations(values, starts, lengths, head(hidden)), head

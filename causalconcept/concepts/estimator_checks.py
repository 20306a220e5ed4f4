"""Checking fitted concepts against the contract, with a sentence for what they break."""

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


class _MeanHead(Head):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight, requires_grad=False)

    def logits(self, hidden: Hidden) -> Tensor:
        mask = hidden.mask[..., None]
        return (hidden.values * mask).sum(1) / mask.sum(1) @ self.weight


def check_method(kind: type[ConceptMethod], log: Path) -> str | None:
    """Raise `ContractError` for what it breaks. A crash or NaN is logged and described instead.

    Those may be due to the made-up data, so it is for the real tasks to fail the method.
    """
    method, (train, head) = _made(kind), _made_up()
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


def _made(kind: type[ConceptMethod]) -> ConceptMethod:
    search: Any = kind.leaderboard_search
    listed = isinstance(search, Sequence) and all(isinstance(own, Mapping) for own in search)
    if not listed or len(search) > ALTERNATIVES or not all(map(_is_plain, search)):
        raise ContractError(
            f"{kind.__name__}.leaderboard_search must list at most {ALTERNATIVES} dicts of "
            "numbers, texts and truth values, as every method gets the same search."
        )
    try:
        for options in search:
            kind(**options)
        return kind()
    except TypeError as error:
        raise ContractError(
            f"{kind.__name__} cannot be made ({first_line(error)}); it needs a method fit, a "
            "default for each field, and only fields in leaderboard_search."
        ) from error


def _is_plain(options: Mapping[str, Any]) -> bool:
    return all(isinstance(value, int | float | str | None) for value in options.values())


def _made_up() -> tuple[Activations, Head]:
    generator = torch.Generator().manual_seed(0)
    lengths = torch.randint(4, 12, (_EXAMPLES,), generator=generator)
    words = torch.randn(50, _WIDTH, generator=generator)
    values = words[torch.randint(len(words), (int(lengths.sum()),), generator=generator)]
    values += 0.1 * torch.randn(values.shape, generator=generator)
    head = _MeanHead(torch.randn(_WIDTH, _CLASSES, generator=generator))
    starts, unknown = lengths.cumsum(0) - lengths, torch.empty(_EXAMPLES, _CLASSES)
    hidden = Activations(values, starts, lengths, unknown).batch(torch.arange(_EXAMPLES))
    return Activations(values, starts, lengths, head(hidden)), head

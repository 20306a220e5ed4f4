"""Trying a method on made-up activations, to say in seconds whether it keeps the contract."""

import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from causalconcept.activations import Activations
from causalconcept.concepts.checking import ContractError, check_concepts
from causalconcept.concepts.contract import Budget, ConceptMethod
from causalconcept.errors import MethodFailedError, first_line
from causalconcept.models.split import Head, Hidden
from causalconcept.writing.files import write_text

ALTERNATIVES = 2
_EXAMPLES, _WIDTH, _CLASSES, _CONCEPTS = 200, 32, 4, 10


class _MeanHead(Head):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight, requires_grad=False)

    def logits(self, hidden: Hidden) -> Tensor:
        mask = hidden.mask[..., None]
        return (hidden.values * mask).sum(1) / mask.sum(1) @ self.weight


def rehearse(kind: type[ConceptMethod], log: Path) -> str | None:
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

"""What the real model does when a direction is erased, with no decoder. Not in the paper."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import torch
from torch import Tensor
from torch.nn.functional import normalize

from causalconcept.activations import Activations
from causalconcept.concepts.ablation import erase
from causalconcept.models.split import Head, Hidden

PRESENT_SHARE = 0.1


def random_mixtures(sample: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Random directions that favour, as the activations do, the ways in which they vary most."""
    weights = torch.randn(count, len(sample), generator=generator).to(sample)
    return normalize(weights @ (sample - sample.mean(0)))


@dataclass(frozen=True)
class Erasure:
    """Each tensor starts with the axes `[directions, examples]`."""

    probabilities: Tensor
    change: Tensor  # the mean over classes of the absolute change, as in ICE
    flipped: Tensor  # the share of the example's predictions that changed


def erase_each(
    directions: Tensor, mean: Tensor, head: Head, data: Activations, at_once: int = 1
) -> Erasure:
    """Erase each of `directions` in turn: `[directions, width]`, or with an axis of examples."""

    def erased(place: int, rows: Tensor, values: Tensor) -> Tensor:
        own = directions[place] if directions.ndim == 2 else directions[place, rows]
        return erase(values, own, mean)

    return change_each(erased, len(directions), head, data, at_once)


@torch.no_grad()
def change_each(
    edit: Callable[[int, Tensor, Tensor], Tensor],
    count: int,
    head: Head,
    data: Activations,
    at_once: int = 1,
) -> Erasure:
    """Run ψ after each of `count` edits. `edit` gets its number, and a batch's rows and values.

    A batch holds its examples `at_once` times, each time with another edit. So it has fewer
    examples, whose lengths differ less, and less of it is padding.
    """
    fewer = replace(data, batch_positions=data.batch_positions // at_once)
    erased = data.probabilities.new_empty(count, *data.probabilities.shape)

    def erase_all(rows: Tensor, hidden: Hidden) -> Tensor:
        where = data.scored_positions(rows)[..., None]
        changed = (edit(place, rows, hidden.values) for place in range(count))
        if data.ignored is not None:
            changed = (values.where(where, hidden.values) for values in changed)
        # An example that is too long to be repeated goes alone.
        repeats = at_once if hidden.mask.numel() <= fewer.batch_positions else 1
        found = []
        while copies := list(islice(changed, repeats)):
            examples = torch.arange(len(rows), device=data.device).repeat(len(copies))
            found.append(head(hidden.with_values(torch.cat(copies), examples)))
        return torch.cat(found).unflatten(0, (count, len(rows)))

    for rows, found in fewer.map("erasing concepts", erase_all):
        erased[:, rows] = found
    change = (erased - data.probabilities).abs().double().mean(-1)
    flipped = 1 - head.task.agreement(erased, head.task.predict(data.probabilities))
    return Erasure(erased.cpu(), change.cpu(), flipped.cpu())


def presence(scores: Tensor, train_scores: Tensor) -> Tensor:
    """Where a concept's score is in the top tenth of the training inputs, and not 0."""
    return (scores >= train_scores.quantile(1 - PRESENT_SHARE, dim=0)) & (scores != 0)

"""The effect of interventions on the real model, without a decoder. Not in the paper."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import torch
from torch import Tensor
from torch.nn.functional import normalize

from causalconcept.activations import Activations
from causalconcept.concepts.ablation import Ablation, erase
from causalconcept.models.split import Head, Hidden

PRESENT_SHARE = 0.1
# Of the largest activation. Decoding and subtracting again leaves rounding errors below this.
_UNCHANGED = 1e-6
Intervention = Callable[[Tensor, Tensor], Tensor]


def random_mixtures(sample: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Sample unit directions that match the activations' covariance, as random combinations.

    Args:
        sample: Activations `[positions, width]`.
        count: The number of directions.
        generator: The source of randomness.
    """
    weights = torch.randn(count, len(sample), generator=generator).to(sample)
    return normalize(weights @ (sample - sample.mean(0)))


@dataclass(frozen=True)
class Erasure:
    """The model's output under interventions. Each tensor starts `[interventions, examples]`."""

    probabilities: Tensor
    change: Tensor  # the mean over classes of the absolute change, as in ICE
    flipped: Tensor  # the fraction of the example's predictions that changed


def erase_each(
    directions: Tensor, mean: Tensor, head: Head, data: Activations, at_once: int = 1
) -> Erasure:
    """Mean-ablate each direction in turn, and measure the change in the model's output.

    Args:
        directions: `[directions, width]`, or `[directions, examples, width]` for one per example.
        mean: The mean activation.
        head: ψ.
        data: The activations.
        at_once: As for `run_interventions`.
    """

    def erased(direction: Tensor, rows: Tensor, values: Tensor) -> Tensor:
        return erase(values, direction if direction.ndim == 1 else direction[rows], mean)

    return run_interventions([partial(erased, one) for one in directions], head, data, at_once)


@torch.no_grad()
def run_interventions(
    interventions: Sequence[Intervention], head: Head, data: Activations, at_once: int = 1
) -> Erasure:
    """Run ψ after each of several interventions, which leave ignored positions unchanged.

    Args:
        interventions: Each maps a batch's row indices and activations to new activations.
        head: ψ.
        data: The activations.
        at_once: How many interventions share a forward pass. A batch then has fewer distinct
            examples, of more similar length, and so less padding.
    """
    smaller = replace(data, batch_positions=data.batch_positions // at_once)
    erased = data.probabilities.new_empty(len(interventions), *data.probabilities.shape)

    def intervene(rows: Tensor, hidden: Hidden) -> Tensor:
        where = data.scored_positions(rows)[..., None]
        changed = (intervention(rows, hidden.values) for intervention in interventions)
        if data.ignored is not None:
            changed = (values.where(where, hidden.values) for values in changed)
        # An example that is too long to repeat takes one pass per intervention.
        repeats = at_once if hidden.mask.numel() <= smaller.batch_positions else 1
        outputs = []
        while copies := list(islice(changed, repeats)):
            examples = torch.arange(len(rows), device=data.device).repeat(len(copies))
            outputs.append(head(hidden.with_values(torch.cat(copies), examples)))
        return torch.cat(outputs).unflatten(0, (-1, len(rows)))

    for rows, outputs in smaller.map("erasing concepts", intervene):
        erased[:, rows] = outputs
    change = (erased - data.probabilities).abs().double().mean(-1)
    flipped = 1 - head.task.agreement(erased, head.task.predict(data.probabilities))
    return Erasure(erased.cpu(), change.cpu(), flipped.cpu())


@torch.no_grad()
def ablated_outputs(ablation: Ablation, head: Head, data: Activations) -> Tensor:
    """Return the probabilities after an ablation, running ψ only on the examples that it changes.

    Args:
        ablation: Maps activations to new ones.
        head: ψ.
        data: The activations.
    """

    def changes(rows: Tensor, hidden: Hidden) -> Tensor:
        gaps = (ablation(hidden.values) - hidden.values).abs().amax(-1)
        same = gaps <= _UNCHANGED * hidden.values.abs().amax(-1)
        return (~same & data.scored_positions(rows)).any(1).cpu()

    changed = torch.cat([rows[found] for rows, found in data.map("ablating", changes)])
    outputs = data.probabilities.cpu().clone()
    if len(changed):
        after = run_interventions([lambda _, values: ablation(values)], head, data.select(changed))
        outputs[changed] = after.probabilities[0]
    return outputs


def presence(scores: Tensor, train_scores: Tensor) -> Tensor:
    """Mark where a concept's score is non-zero and in the top decile of the training scores.

    Args:
        scores: `[examples, concepts]`.
        train_scores: The same for the training examples.
    """
    return (scores >= train_scores.quantile(1 - PRESENT_SHARE, dim=0)) & (scores != 0)

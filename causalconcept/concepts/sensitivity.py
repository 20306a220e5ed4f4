"""The margin of the model's prediction, and its gradient with respect to the activations."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.models.split import Head, Hidden, Task


def margins(logits: Tensor, predicted: Tensor, task: Task) -> Tensor:
    """Return the log-odds of each example's prediction, which do not saturate as probabilities do.

    Args:
        logits: `[examples, classes]`.
        predicted: The predictions, as from `task.predict`.
        task: For a multi-label task, the margin is the mean over labels.
    """
    if task is Task.MULTI_LABEL:
        return torch.where(predicted, logits, -logits).mean(-1)
    others = logits.scatter(-1, predicted[:, None], -torch.inf).logsumexp(-1)
    return logits.gather(-1, predicted[:, None])[:, 0] - others


def sensitivities(data: Activations, head: Head) -> Iterator[tuple[Tensor, Hidden, Tensor]]:
    """Differentiate the margins, one batch at a time.

    Args:
        data: The activations.
        head: ψ.

    Returns:
        For each batch: its rows, its activations, and the gradient. Padding and ignored positions
        are masked, and have a gradient of 0.
    """

    @torch.enable_grad()
    def differentiate(rows: Tensor, hidden: Hidden) -> tuple[Hidden, Tensor]:
        predicted = head.task.predict(data.probabilities[rows])
        leaf = hidden.values.detach().requires_grad_()
        total = margins(head.logits(hidden.with_values(leaf)), predicted, head.task).sum()
        mask = data.scored_positions(rows)
        return Hidden(hidden.values, mask), torch.autograd.grad(total, leaf)[0] * mask[..., None]

    return ((rows, *result) for rows, result in data.map("sensitivity", differentiate))


def attribute_tokens(
    head: Head, hidden: Hidden, scored: Tensor, outputs: Tensor, mean: Tensor
) -> Tensor:
    """Return each position's one-step integrated gradient and gradient norm, `[..., 2]`.

    The gradient is taken at the midpoint between the baseline and the activation, as a confident
    model saturates at the activation itself.

    Args:
        head: ψ.
        hidden: A batch of activations.
        scored: The mask of the positions that are neither padding nor ignored.
        outputs: The batch's probabilities.
        mean: The baseline: the mean activation.
    """
    offsets = (hidden.values - mean) * scored[..., None]
    with torch.enable_grad():
        halfway = (hidden.values - offsets / 2).requires_grad_()
        logits = head.logits(hidden.with_values(halfway))
        total = margins(logits, head.task.predict(outputs), head.task).sum()
        (gradient,) = torch.autograd.grad(total, halfway)
    values = [(gradient * offsets).sum(-1), gradient.norm(dim=-1) * scored]
    return torch.stack(values, -1).nan_to_num(0, 0, 0).cpu()


def with_attributions(data: Activations, head: Head) -> Activations:
    """Add `attribute_tokens` of every position, unless the activations have that already.

    Args:
        data: The activations.
        head: ψ.
    """
    if data.attributions is not None:
        return data
    attributions, mean = torch.zeros(len(data.values), 2), data.mean()

    def attribute(rows: Tensor, hidden: Hidden) -> Tensor:
        scored = data.scored_positions(rows)
        return attribute_tokens(head, hidden, scored, data.probabilities[rows], mean)

    for rows, found in data.map("attributing", attribute):
        index, mask = data.positions(rows)
        attributions[index[mask]] = found[mask]
    return replace(data, attributions=attributions)

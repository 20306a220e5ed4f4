"""The margin of the model's prediction, and its gradient with respect to the activations."""

from collections.abc import Iterator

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

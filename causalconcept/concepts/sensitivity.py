"""How the model's confidence in its own prediction depends on each position's activation."""

from collections.abc import Iterator

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.models.split import Head, Hidden, Task


def margins(logits: Tensor, predicted: Tensor, task: Task) -> Tensor:
    """The log-odds of each example's prediction, which do not flatten out as probabilities do."""
    if task is Task.MULTI_LABEL:
        return torch.where(predicted, logits, -logits).mean(-1)
    others = logits.scatter(-1, predicted[:, None], -torch.inf).logsumexp(-1)
    return logits.gather(-1, predicted[:, None])[:, 0] - others


def sensitivities(data: Activations, head: Head) -> Iterator[tuple[Tensor, Hidden, Tensor]]:
    """Each batch's rows and scored positions, and the margins' gradient, 0 at the others."""

    @torch.enable_grad()
    def differentiate(rows: Tensor, hidden: Hidden) -> tuple[Hidden, Tensor]:
        predicted = head.task.predict(data.probabilities[rows])
        leaf = hidden.values.detach().requires_grad_()
        total = margins(head.logits(hidden.with_values(leaf)), predicted, head.task).sum()
        mask = data.scored_positions(rows)
        return Hidden(hidden.values, mask), torch.autograd.grad(total, leaf)[0] * mask[..., None]

    return ((rows, *found) for rows, found in data.map("sensitivity", differentiate))

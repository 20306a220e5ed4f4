"""Methods that train several seeds as one batched model, on a loss that does not need ψ."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from itertools import chain, islice

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.adam import Adam
from causalconcept.concepts.contract import Budget, ConceptMethod, Concepts
from causalconcept.models.split import Head
from causalconcept.runtime.batching import shuffled_batches
from causalconcept.runtime.progress import progress


class SeedStackingMethod(ConceptMethod):
    """A method whose single fit is a stack of one."""

    @abstractmethod
    def fit_seeds(
        self, train: Activations, n_concepts: int, budget: Budget, seeds: Sequence[int]
    ) -> Sequence[Concepts]:
        """Return a fit for each seed.

        Args:
            train: The training activations.
            n_concepts: The number of concepts.
            budget: The budget of each fit.
            seeds: The seeds.
        """

    def fit(
        self, train: Activations, head: Head, n_concepts: int, budget: Budget, seed: int
    ) -> Concepts:
        return self.fit_seeds(train, n_concepts, budget, [seed])[0]


def minimize_stack(
    loss: Callable[[Tensor], Tensor],
    weights: Sequence[Tensor],
    data: Tensor,
    budget: Budget,
    generators: Sequence[torch.Generator],
    max_gradient_norm: float | None = None,
) -> None:
    """Train stacked weights in place with Adam.

    Args:
        loss: Maps the fits' batches `[fits, batch, width]` to their losses `[fits]`.
        weights: The tensors to train, each `[fits, ...]`. They are frozen again afterwards.
        data: The training activations, `[positions, width]`.
        budget: The steps, warm-up included, the learning rate and the batch size in positions.
        generators: Each shuffles one fit's batches.
        max_gradient_norm: The limit for clipping each fit's gradient, or None.
    """
    slices = [weight.detach().unbind() for weight in weights]
    optimizer = Adam(list(chain(*slices)), budget.learning_rate)
    lengths, steps = torch.ones(len(data)), budget.steps + budget.warmup_steps
    batches = zip(
        *(shuffled_batches(lengths, budget.batch_size, g) for g in generators), strict=True
    )
    trained = [weight.requires_grad_() for weight in weights]
    for rows in progress(islice(batches, steps), "training", steps):
        batch = data.index_select(0, torch.cat(rows).to(data.device)).unflatten(0, (len(rows), -1))
        gradients = torch.autograd.grad(loss(batch).sum(), trained)
        if max_gradient_norm:
            _clip(gradients, max_gradient_norm)
        for parts, gradient in zip(slices, gradients, strict=True):
            for part, item in zip(parts, gradient.contiguous().unbind(), strict=True):
                part.grad = item
        optimizer.step()
    for weight in trained:
        weight.requires_grad_(False)


def _clip(gradients: Sequence[Tensor], limit: float) -> None:
    """`clip_grad_norm_` for each fit by itself."""
    norms = torch.stack([torch.linalg.vector_norm(part, dim=(1, 2)) for part in gradients], 1)
    factors = (limit / (norms.norm(dim=1) + 1e-6)).clamp(max=1)[:, None, None]
    for part in gradients:
        part.mul_(factors)

"""Hand-derived gradients of Eq. 7 for many fits at once, with static shapes and no GPU sync.

`Objective.loss` is the reference, and the tests compare the two. The first axis of every tensor is
the fit, and nothing is reduced over that axis.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import normalize

from causalconcept.concepts.bottleneck import Bottleneck, TrainingStage
from causalconcept.concepts.mlp import Mlp
from causalconcept.models.split import Head, Hidden, PooledHead, Task

# Ablations are padded to their expected number plus this many standard deviations. Any beyond
# that, in fewer than one step of a million, are dropped.
_SPARE_ABLATIONS = 6
# A tensor and the loss's gradient with respect to it, from which autograd backpropagates.
Root = tuple[Tensor, Tensor]
Affine = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Examples:
    """Training examples that all have the same number of positions."""

    values: Tensor  # [examples, positions, width]
    probabilities: Tensor

    @cached_property
    def norms(self) -> Tensor:
        return self.values.norm(dim=-1, keepdim=True).clamp(min=1e-12)


def stacked_form(concepts: Bottleneck) -> list[Tensor]:
    """Return a fit's parameters, with the decoder transposed so that `bmm` needs no copy."""
    return [concepts.vectors, *(torch.atleast_2d(part.t()) for part in concepts.decoder.parameters)]


def from_stacked_form(concepts: Bottleneck, weights: Sequence[Tensor]) -> Bottleneck:
    """Invert `stacked_form`."""
    vectors, first, first_bias, second, second_bias = (part.clone() for part in weights)
    decoder = Mlp(first.T.contiguous(), first_bias[0], second.T.contiguous(), second_bias[0])
    return replace(concepts, vectors=vectors, decoder=decoder)


class StackedGradients:
    """Computes one stage's gradients for fits whose objectives differ at most in `causality`."""

    def __init__(
        self,
        members: Sequence[Bottleneck],
        stages: Sequence[TrainingStage],
        heads: Sequence[Head],
        examples: Examples,
    ) -> None:
        first, frozen, self.examples = members[0], stages[0].frozen, examples
        self.objective, self.head = stages[0].objective, heads[0]
        self.scores, self.n_ablatable = first.scores, len(first.explained)
        self.weights = list(map(torch.stack, zip(*map(stacked_form, members), strict=True)))
        self.vectors, self.first, self.first_bias, self.second, self.second_bias = self.weights
        self.mean = torch.stack([fit.mean for fit in members])[:, None]
        self.scale = torch.stack([fit.scale for fit in members])[:, None, None]
        causality = [stage.objective.causality for stage in stages]
        self.causality = self.scale.new_tensor(causality)[:, None]
        self.linear: Affine | None = None
        self.folded: Affine | None = None
        self.gram: _Gram | None = None
        if maps := [head.linear for head in heads if isinstance(head, PooledHead)]:
            weights, biases = map(torch.stack, zip(*maps, strict=True))
            self.linear = weights.detach(), biases.detach()[:, None]
            if frozen == "decoder":
                self.folded, (units, width) = self._fold(*self.linear), self.second.shape[1:]
                # One matmul of units × units replaces two of units × width.
                if self.objective.autoencoding and units < 2 * width:
                    self.gram = _Gram(members, examples.values[:, 0])
        trained = {None: self.weights, "vectors": self.weights[1:], "decoder": self.weights[:1]}
        self.trained = [weight.requires_grad_() for weight in trained[frozen]]

    def __call__(self, rows: Tensor, chosen: Tensor) -> Sequence[Tensor | None]:
        """Return the gradient of Eq. 7 for each trained weight.

        Args:
            rows: Each fit's batch, `[fits, batch]`.
            chosen: Marks the set S of Eq. 6, `[fits, batch, concepts]`.
        """
        objective, examples = self.objective, self.examples
        values, norms = (_take(part, rows) for part in (examples.values, examples.norms))
        values, norms = values.flatten(1, 2), norms.flatten(1, 2)
        unit = normalize(self.vectors, dim=-1)
        cosines = torch.bmm(unit, values.mT) / norms.mT
        scores, decoded = self.scores(cosines.mT), None
        layer = self.first * self.scale, self.first_bias * self.scale
        features = _apply(layer, scores).relu_()
        roots = self._regularizer(unit, cosines, rows.shape[1])
        if objective.autoencoding:
            decoded = None if self.gram else self._decode(features)
            roots.append(self._autoencoding(features, decoded, values, rows))
        if objective.prediction or objective.causality:
            logits = self._logits(features, decoded)
            probabilities = self._probabilities(logits)
            roots.append(self._reconstruction(logits, probabilities, rows))
            if objective.causality:
                roots.append(self._causal(layer, scores, probabilities, chosen))
        outputs, gradients = zip(*roots, strict=True)
        return torch.autograd.grad(outputs, self.trained, gradients, allow_unused=True)

    def _reconstruction(self, logits: Tensor, probabilities: Tensor, rows: Tensor) -> Root:
        """Gradient of Eq. 3 at the logits: (q − p) / the number of terms in its mean."""
        terms = logits[0].numel() if self.head.task is Task.MULTI_LABEL else rows.shape[1]
        excess = probabilities.detach() - _take(self.examples.probabilities, rows)
        return logits, excess.mul_(self.objective.prediction / terms)

    def _regularizer(self, unit: Tensor, cosines: Tensor, size: int) -> list[Root]:
        """Gradient of Eq. 4 at the nearest cosines and at the sum of the concept vectors."""
        objective, count = self.objective, unit.shape[1]
        if not (unit.requires_grad and (objective.nearness or objective.separation)):
            return []
        closest, total = cosines.topk(max(1, size // 4), sorted=False).values, unit.sum(1)
        return [
            (closest, torch.full_like(closest, -objective.nearness / closest[0].numel())),
            (total, total.detach() * (2 * objective.separation / max(1, count * (count - 1)))),
        ]

    def _autoencoding(
        self, features: Tensor, decoded: Tensor | None, values: Tensor, rows: Tensor
    ) -> Root:
        """Gradient of Eq. 5, 2 (x̂ − x) / N, at the decoder's output x̂ or its hidden units."""
        weight = 2 * self.objective.autoencoding / values[0].numel()
        factor = weight / self.scale.square() if self.objective.relative_autoencoding else weight
        if decoded is not None:
            return decoded, (decoded.detach() - values).mul_(factor)
        assert self.gram
        return features, self.gram.gradient(features.detach(), rows).mul_(factor)

    def _causal(self, layer: Affine, scores: Tensor, probabilities: Tensor, chosen: Tensor) -> Root:
        """Gradient of Eq. 6 at the change in probability: −λ_c sign(change) / number of terms."""
        (fits, size, classes), count = probabilities.shape, scores.shape[-1]
        scores = scores.reshape(fits, size, -1, count)
        rows, removed, used = self._ablations(scores, chosen)
        kept = torch.arange(count, device=rows.device) != removed[..., None, None]
        ablated = (_batched_take(scores, rows) * kept).flatten(1, 2)
        without = self._probabilities(self._logits(_apply(layer, ablated).relu_()))
        change = without - _batched_take(probabilities, rows)
        weight = self.causality * used / (-classes * used.sum(1, keepdim=True).clamp(min=1))
        return change, change.detach().sign() * weight[..., None]

    def _ablations(self, scores: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each ablation's example and concept, and a mask that is False at padding."""
        objective, device = self.objective, scores.device
        if objective.masking == "max":
            strongest = scores[..., : self.n_ablatable].amax(2).argmax(-1)
            rows = torch.arange(scores.shape[1], device=device).expand_as(strongest)
            return rows, strongest, torch.ones_like(strongest)
        pairs, probability = chosen[0].numel(), objective.ablation_probability
        capacity = (
            pairs * probability
            + _SPARE_ABLATIONS * math.sqrt(pairs * probability * (1 - probability))
            + 2
        )
        ranks = torch.arange(min(pairs, math.ceil(capacity)), device=device).repeat(len(chosen), 1)
        index = torch.searchsorted(chosen.flatten(1).cumsum(1), ranks, right=True)
        used, index = index < pairs, index.clamp(max=pairs - 1)
        return index // self.n_ablatable, index % self.n_ablatable, used

    def _offset(self) -> Tensor:
        return self.second_bias * self.scale + self.mean

    def _decode(self, features: Tensor) -> Tensor:
        return _apply((self.second, self._offset()), features)

    def _fold(self, weight: Tensor, bias: Tensor) -> Affine:
        """Fuse the decoder's output layer and the head's first layer into one affine map."""
        return torch.bmm(self.second, weight.mT), torch.baddbmm(bias, self._offset(), weight.mT)

    def _logits(self, features: Tensor, decoded: Tensor | None = None) -> Tensor:
        """Return the logits `[fits, examples, classes]`, by the cheapest order of matmuls."""
        head, linear = self.head, self.linear
        if not (linear and isinstance(head, PooledHead)):
            values = self._decode(features) if decoded is None else decoded
            each = values.unflatten(1, (-1, self.examples.values.shape[1]))
            return torch.stack([head.logits(Hidden.unpadded(part)) for part in each])
        if decoded is None and (self.folded or linear[0].shape[1] < features.shape[1]):
            outputs = _apply(self.folded or self._fold(*linear), features)
        else:
            values = self._decode(features) if decoded is None else decoded
            outputs = _apply((linear[0].mT, linear[1]), values)
        return head.after_linear(outputs.flatten(0, 1)).unflatten(0, (len(outputs), -1))

    def _probabilities(self, logits: Tensor) -> Tensor:
        if self.head.task is Task.SINGLE_LABEL:
            return logits.softmax(-1)
        # One fit at a time, as the vectorized sigmoid rounds by an element's offset in its tensor.
        return torch.stack([part.sigmoid() for part in logits])


class _Gram:
    """Shortcut for Eq. 5 with a frozen output layer W: ∇ₕ ½‖Wh − x‖² = WᵀWh − Wᵀx."""

    def __init__(self, members: Sequence[Bottleneck], values: Tensor) -> None:
        # Fits that shared their first stage share these too.
        distinct = list({id(fit): fit for fit in members}.values())
        index = [list(map(id, distinct)).index(id(fit)) for fit in members]
        weights = [fit.decoder.output_weight for fit in distinct]
        grams = [weight.T @ weight for weight in weights]
        self.matrices = torch.stack([grams[i] for i in index])
        self.products = torch.cat(
            [(values - fit.offset) @ weight for fit, weight in zip(distinct, weights, strict=True)]
        )
        self.starts = torch.tensor(index, device=values.device)[:, None] * len(values)

    def gradient(self, features: Tensor, rows: Tensor) -> Tensor:
        return _take(self.products, self.starts + rows).baddbmm_(features, self.matrices, beta=-1)


def _apply(layer: Affine, inputs: Tensor) -> Tensor:
    return torch.baddbmm(layer[1], inputs, layer[0])


def _take(table: Tensor, rows: Tensor) -> Tensor:
    return table.index_select(0, rows.flatten()).unflatten(0, rows.shape)


def _batched_take(tables: Tensor, rows: Tensor) -> Tensor:
    """Index each fit's table with that fit's `rows`."""
    flat = tables.flatten(2)
    taken = flat.gather(1, rows[..., None].expand(-1, -1, flat.shape[2]))
    return taken.unflatten(2, tables.shape[2:])

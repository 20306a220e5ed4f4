"""Hand-derived gradients of Eq. 7 for many fits at once, with no GPU sync.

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
from causalconcept.concepts.dead_units import UnitWatch
from causalconcept.concepts.stacked_layers import Affine, affine, from_transposed, transposed
from causalconcept.models.split import Head, Hidden, PooledHead, Task

# On a GPU, ablations are padded to their expected number plus this many standard deviations. Any
# beyond that, in fewer than one step of a million, are dropped.
_SPARE_ABLATIONS = 6
# On a CPU they are padded to a multiple of this, as oneDNN compiles a kernel for each shape.
_ABLATION_BLOCK = 32
# A tensor and the loss's gradient with respect to it, from which autograd backpropagates.
Root = tuple[Tensor, Tensor]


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
    return [concepts.vectors, *transposed(concepts.decoder)]


def from_stacked_form(concepts: Bottleneck, weights: Sequence[Tensor]) -> Bottleneck:
    """Invert `stacked_form`."""
    return replace(concepts, vectors=weights[0].clone(), decoder=from_transposed(weights[1:]))


class StackedGradients:
    """Computes one stage's gradients for fits whose objectives differ at most in `causality`."""

    def __init__(
        self,
        members: Sequence[Bottleneck],
        stages: Sequence[TrainingStage],
        heads: Sequence[Head],
        examples: Examples,
        watch: UnitWatch | None = None,
    ) -> None:
        first, frozen, self.examples, self.watch = members[0], stages[0].frozen, examples, watch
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
        features = self._features(layer, scores)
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

    def _features(self, layer: Affine, scores: Tensor) -> Tensor:
        inputs = affine(layer, scores)
        if self.watch:
            self.watch.see(scores.detach(), inputs.detach())
        return inputs.relu_()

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
        if self.objective.masking == "max":
            strongest = scores[..., : self.n_ablatable].amax(2).argmax(-1, keepdim=True)
            chosen = strongest == torch.arange(self.n_ablatable, device=scores.device)
        # Ablating a concept that is absent changes nothing, and counts only in the denominator.
        rows, removed = self._ablations(chosen & scores[..., : self.n_ablatable].ne(0).any(2))
        kept = torch.arange(count, device=rows.device) != removed[..., None, None]
        ablated = (_batched_take(scores, rows) * kept).flatten(1, 2)
        without = self._probabilities(self._logits(self._features(layer, ablated)))
        change = without - _batched_take(probabilities, rows)
        weight = self.causality * (removed >= 0) / chosen.sum((1, 2))[:, None].clamp(min=1)
        return change, change.detach().sign() * (weight[..., None] / -classes)

    def _ablations(self, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """Return each ablation's example and concept. The concept is −1 at padding."""
        pairs, counts = chosen[0].numel(), chosen.flatten(1).cumsum(1)
        if chosen.is_cpu:
            capacity = _ABLATION_BLOCK * max(1, math.ceil(counts[:, -1].max() / _ABLATION_BLOCK))
        elif self.objective.masking == "max":
            capacity = chosen.shape[1]
        else:
            expected = pairs * (probability := self.objective.ablation_probability)
            spare = _SPARE_ABLATIONS * math.sqrt(expected * (1 - probability)) + 2
            capacity = min(pairs, math.ceil(expected + spare))
        ranks = torch.arange(capacity, device=chosen.device).repeat(len(chosen), 1)
        index = torch.searchsorted(counts, ranks, right=True)
        removed = (index % self.n_ablatable).where(index < pairs, -1)
        return index.clamp(max=pairs - 1) // self.n_ablatable, removed

    def _offset(self) -> Tensor:
        return self.second_bias * self.scale + self.mean

    def _decode(self, features: Tensor) -> Tensor:
        return affine((self.second, self._offset()), features)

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
            outputs = affine(self.folded or self._fold(*linear), features)
        else:
            values = self._decode(features) if decoded is None else decoded
            outputs = affine((linear[0].mT, linear[1]), values)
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


def _take(table: Tensor, rows: Tensor) -> Tensor:
    return table.index_select(0, rows.flatten()).unflatten(0, rows.shape)


def _batched_take(tables: Tensor, rows: Tensor) -> Tensor:
    """Index each fit's table with that fit's `rows`."""
    flat = tables.flatten(2)
    taken = flat.gather(1, rows[..., None].expand(-1, -1, flat.shape[2]))
    return taken.unflatten(2, tables.shape[2:])

"""The gradients of Eq. 7 for many fits at once, in fixed shapes and with nothing read back.

`Objective.loss` is the definition, and the tests hold this to it. Every tensor's first axis is the
fit, and no sum runs across that axis.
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

# A batch has room for this many standard deviations more removals than expected. Those beyond,
# in fewer than one step of a million, are left out.
_SPARE_REMOVALS = 6
# A tensor, and the loss's gradient there. Autograd takes it from there to the weights.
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
    """A fit's parameters, with the decoder laid out so that no product needs a transposed copy."""
    return [concepts.vectors, *(torch.atleast_2d(part.t()) for part in concepts.decoder.parameters)]


def from_stacked_form(concepts: Bottleneck, weights: Sequence[Tensor]) -> Bottleneck:
    vectors, first, first_bias, second, second_bias = (part.clone() for part in weights)
    decoder = Mlp(first.T.contiguous(), first_bias[0], second.T.contiguous(), second_bias[0])
    return replace(concepts, vectors=vectors, decoder=decoder)


class StackedGradients:
    """One stage of fits whose objectives differ in `causality` at most."""

    def __init__(
        self,
        members: Sequence[Bottleneck],
        stages: Sequence[TrainingStage],
        heads: Sequence[Head],
        examples: Examples,
    ) -> None:
        first, frozen, self.examples = members[0], stages[0].frozen, examples
        self.objective, self.head = stages[0].objective, heads[0]
        self.scores, self.removable = first.scores, len(first.explained)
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
                # It takes one product of units × units in place of two of units × width.
                if self.objective.autoencoding and units < 2 * width:
                    self.gram = _Gram(members, examples.values[:, 0])
        trained = {None: self.weights, "vectors": self.weights[1:], "decoder": self.weights[:1]}
        self.trained = [weight.requires_grad_() for weight in trained[frozen]]

    def __call__(self, rows: Tensor, chosen: Tensor) -> Sequence[Tensor | None]:
        """`rows` is `[fits, batch]`, and `chosen` `[fits, batch, concepts]` marks the set S."""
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
            # Eq. 5
            weight = 2 * objective.autoencoding / values[0].numel()
            factor = weight / self.scale.square() if objective.relative_autoencoding else weight
            if self.gram:
                roots.append((features, self.gram.pull(features.detach(), rows).mul_(factor)))
            else:
                decoded = self._decode(features)
                roots.append((decoded, (decoded.detach() - values).mul_(factor)))
        if objective.prediction or objective.causality:
            logits = self._logits(features, decoded)
            probabilities = self._probabilities(logits)
            # Eq. 3, which with several labels is a mean over them.
            terms = logits[0].numel() if self.head.task is Task.MULTI_LABEL else rows.shape[1]
            excess = probabilities.detach() - _take(examples.probabilities, rows)
            roots.append((logits, excess.mul_(objective.prediction / terms)))
            if objective.causality:
                roots.append(self._causal(layer, scores, probabilities, chosen))
        outputs, gradients = zip(*roots, strict=True)
        return torch.autograd.grad(outputs, self.trained, gradients, allow_unused=True)

    def _regularizer(self, unit: Tensor, cosines: Tensor, size: int) -> list[Root]:
        """Eq. 4."""
        objective, count = self.objective, unit.shape[1]
        if not (unit.requires_grad and (objective.nearness or objective.separation)):
            return []
        closest, total = cosines.topk(max(1, size // 4), sorted=False).values, unit.sum(1)
        return [
            (closest, torch.full_like(closest, -objective.nearness / closest[0].numel())),
            (total, total.detach() * (2 * objective.separation / max(1, count * (count - 1)))),
        ]

    def _causal(self, layer: Affine, scores: Tensor, probabilities: Tensor, chosen: Tensor) -> Root:
        """Eq. 6."""
        (fits, size, classes), count = probabilities.shape, scores.shape[-1]
        scores = scores.reshape(fits, size, -1, count)
        rows, removed, used = self._removals(scores, chosen)
        kept = torch.arange(count, device=rows.device) != removed[..., None, None]
        fewer = (_each_takes(scores, rows) * kept).flatten(1, 2)
        without = self._probabilities(self._logits(_apply(layer, fewer).relu_()))
        change = without - _each_takes(probabilities, rows)
        weight = self.causality * used / (-classes * used.sum(1, keepdim=True).clamp(min=1))
        return change, change.detach().sign() * weight[..., None]

    def _removals(self, scores: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The example and the concept of each removal, and whether it is more than padding."""
        objective, device = self.objective, scores.device
        if objective.masking == "max":
            strongest = scores[..., : self.removable].amax(2).argmax(-1)
            rows = torch.arange(scores.shape[1], device=device).expand_as(strongest)
            return rows, strongest, torch.ones_like(strongest)
        pairs, chance = chosen[0].numel(), objective.removal_chance
        room = pairs * chance + _SPARE_REMOVALS * math.sqrt(pairs * chance * (1 - chance)) + 2
        ranks = torch.arange(min(pairs, math.ceil(room)), device=device).repeat(len(chosen), 1)
        places = torch.searchsorted(chosen.flatten(1).cumsum(1), ranks, right=True)
        used, places = places < pairs, places.clamp(max=pairs - 1)
        return places // self.removable, places % self.removable, used

    def _offset(self) -> Tensor:
        return self.second_bias * self.scale + self.mean

    def _decode(self, features: Tensor) -> Tensor:
        return _apply((self.second, self._offset()), features)

    def _fold(self, weight: Tensor, bias: Tensor) -> Affine:
        """The decoder's last layer and the head's first as one map."""
        return torch.bmm(self.second, weight.mT), torch.baddbmm(bias, self._offset(), weight.mT)

    def _logits(self, features: Tensor, decoded: Tensor | None = None) -> Tensor:
        """`[fits, examples, classes]`, by the way that takes the fewest products."""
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
        # Fit by fit, as a sigmoid's rounding depends on a number's place in its tensor.
        return torch.stack([part.sigmoid() for part in logits])


class _Gram:
    """Eq. 5 with a frozen output layer W: the gradient of ½‖Wh − x‖² is WᵀWh − Wᵀx."""

    def __init__(self, members: Sequence[Bottleneck], values: Tensor) -> None:
        # Fits that shared their first stage share these too.
        distinct = list({id(fit): fit for fit in members}.values())
        places = [list(map(id, distinct)).index(id(fit)) for fit in members]
        weights = [fit.decoder.output_weight for fit in distinct]
        grams = [weight.T @ weight for weight in weights]
        self.matrices = torch.stack([grams[place] for place in places])
        self.products = torch.cat(
            [(values - fit.offset) @ weight for fit, weight in zip(distinct, weights, strict=True)]
        )
        self.starts = torch.tensor(places, device=values.device)[:, None] * len(values)

    def pull(self, features: Tensor, rows: Tensor) -> Tensor:
        return _take(self.products, self.starts + rows).baddbmm_(features, self.matrices, beta=-1)


def _apply(layer: Affine, inputs: Tensor) -> Tensor:
    return torch.baddbmm(layer[1], inputs, layer[0])


def _take(table: Tensor, rows: Tensor) -> Tensor:
    return table.index_select(0, rows.flatten()).unflatten(0, rows.shape)


def _each_takes(tables: Tensor, rows: Tensor) -> Tensor:
    """Each fit's `rows` of its own table."""
    flat = tables.flatten(2)
    taken = flat.gather(1, rows[..., None].expand(-1, -1, flat.shape[2]))
    return taken.unflatten(2, tables.shape[2:])

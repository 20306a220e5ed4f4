"""Token relevance for directions of BERT's pooled vector (Chefer, Gur and Wolf, CVPR 2021).

It is attention gradient × layer-wise relevance propagation (LRP), with the positive part averaged
over heads and rolled out across layers. Relevance passes unchanged through softmax, layer norm and
the activation functions.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from causalconcept.attribution import lrp
from causalconcept.attribution.attention import map_gradients, positive_mean, rollout

# Propagates relevance from an operation's output to its input.
Backward = Callable[[Tensor], Tensor]


class LayerTrace(NamedTuple):
    output: Tensor
    attention: Tensor
    # Propagates the output's relevance to the input and to the attention map.
    backward: Callable[[Tensor], tuple[Tensor, Tensor]]


class BertRelevance:
    """Computes token relevance for one unpadded text at a time.

    It is not batched, because LRP divides by sums near zero, which would amplify the rounding
    differences between batches.
    """

    def __init__(self, bert: Any) -> None:
        self.bert = bert
        self.magnitudes = {
            module: module.weight.detach().abs()
            for module in bert.modules()
            if isinstance(module, nn.Linear)
        }

    def __call__(self, ids: Tensor, directions: Tensor) -> Tensor:
        """Return the relevance `[directions, tokens]` of the token `ids` to each direction."""
        directions = nn.functional.normalize(directions, dim=-1)
        with torch.enable_grad():
            pooled, traces, pooler_backward = self.forward(ids)
            gradients = map_gradients(directions @ pooled, [trace.attention for trace in traces])
        with torch.no_grad():
            relevance = pooler_backward(lrp.projection(pooled, directions))
            maps = []
            for trace, gradient in zip(reversed(traces), reversed(gradients), strict=True):
                relevance, attention_relevance = trace.backward(relevance)
                maps.append(positive_mean(gradient, attention_relevance))
            return rollout(maps[::-1])[:, 0]

    def forward(self, ids: Tensor) -> tuple[Tensor, list[LayerTrace], Backward]:
        """Run BERT: return the pooled vector, each layer's trace, and the pooler's LRP rule."""
        tokens = self.bert.embeddings(ids[None])[0].detach().requires_grad_()
        traces = []
        for layer in self.bert.encoder.layer:
            traces.append(self._layer(layer, tokens))
            tokens = traces[-1].output
        pooled, dense_backward = self._linear(self.bert.pooler.dense, tokens[0])

        def backward(relevance: Tensor) -> Tensor:
            first_token = dense_backward(relevance)[:, None]
            return nn.functional.pad(first_token, (0, 0, 0, len(ids) - 1))

        return self.bert.pooler.activation(pooled), traces, backward

    def _linear(self, module: nn.Linear, inputs: Tensor) -> tuple[Tensor, Backward]:
        unbiased = inputs @ module.weight.T
        return unbiased + module.bias, lambda relevance: lrp.linear(
            relevance, inputs, unbiased, module.weight, self.magnitudes[module]
        )

    def _layer(self, layer: Any, tokens: Tensor) -> LayerTrace:
        heads = layer.attention.self

        def split(values: Tensor) -> Tensor:
            return values.unflatten(-1, (heads.num_attention_heads, -1)).transpose(-3, -2)

        def join(values: Tensor) -> Tensor:
            return values.transpose(-3, -2).flatten(-2)

        query, query_backward = self._linear(heads.query, tokens)
        key, key_backward = self._linear(heads.key, tokens)
        value, value_backward = self._linear(heads.value, tokens)
        attention = (split(query) @ split(key).mT * heads.scaling).softmax(-1)[None]
        context = join(attention[0] @ split(value))
        attended, attended_backward = self._linear(layer.attention.output.dense, context)
        middle = layer.attention.output.LayerNorm(attended + tokens)
        wide, wide_backward = self._linear(layer.intermediate.dense, middle)
        activated = layer.intermediate.intermediate_act_fn(wide)
        narrow, narrow_backward = self._linear(layer.output.dense, activated)

        def backward(relevance: Tensor) -> tuple[Tensor, Tensor]:
            of_narrow, of_middle = lrp.addition(relevance, narrow, middle)
            of_middle = of_middle + wide_backward(narrow_backward(of_narrow))
            of_attended, of_tokens = lrp.addition(of_middle, attended, tokens)
            of_context = split(attended_backward(of_attended))
            of_attention, of_value = lrp.product(of_context, attention[0], split(value))
            of_query, of_key = lrp.product(of_attention, split(query), split(key).mT)
            of_tokens = (
                of_tokens
                + query_backward(join(of_query))
                + key_backward(join(of_key.mT))
                + value_backward(join(of_value))
            )
            return of_tokens, of_attention

        return LayerTrace(layer.output.LayerNorm(narrow + middle), attention, backward)

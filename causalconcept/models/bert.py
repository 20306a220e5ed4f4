"""BERT, split without hooks. `splitting.split_classifier` uses this faster path."""

from typing import Any, Self

from torch import Tensor, nn
from transformers import BertForSequenceClassification, BertModel
from transformers.masking_utils import create_bidirectional_mask

from causalconcept.models.split import Batch, Head, Hidden, LinearHead, SplitModel
from causalconcept.runtime.hardware import Hardware


class SplitBert(SplitModel):
    """A BERT classifier split after `layer`, or at the pooler's output if `layer` is None."""

    def __init__(self, network: BertForSequenceClassification, layer: int | None) -> None:
        super().__init__()
        self.network, self.layer = network, layer
        if layer is None:
            self.head = LinearHead(network.classifier, network.dropout)
            self.relevance_rule = "bert_lrp"
        else:
            self.head = UpperLayers(network, layer)

    def phi(self, batch: Batch) -> Hidden:
        bert: Any = self.network.bert
        embedded = Hidden(bert.embeddings(batch.inputs), batch.mask)
        if self.layer is None:
            return Hidden.unpadded(bert.pooler(_first_token(bert, embedded, 0))[:, None])
        return Hidden(_run_layers(bert, embedded, slice(self.layer)), batch.mask)

    def on(self, hardware: Hardware) -> Self:
        if isinstance(self.head, UpperLayers):
            self.head.hardware = hardware
        return super().on(hardware)


class UpperLayers(Head):
    """ψ: the layers above the split, the pooler and the classifier, run under autocast."""

    hardware = Hardware()

    def __init__(self, network: BertForSequenceClassification, layer: int) -> None:
        super().__init__()
        self.network, self.layer = network, layer

    def logits(self, hidden: Hidden) -> Tensor:
        with self.hardware.autocast():
            first = _first_token(self.network.bert, hidden, self.layer)
        pooled = self.network.bert.pooler(first.to(hidden.values.dtype))  # type: ignore[misc]
        return self.network.classifier(self.network.dropout(pooled))


def _first_token(bert: BertModel, hidden: Hidden, start: int) -> Tensor:
    """Run the layers from `start` on, and return the [CLS] vector as `[examples, 1, width]`.

    The pooler reads only [CLS], so the last layer computes no other query.
    """
    tokens = _run_layers(bert, hidden, slice(start, -1))
    last: Any = bert.encoder.layer[-1]
    heads, first = last.attention.self, tokens[:, :1]
    query, key, value = (
        part.unflatten(-1, (heads.num_attention_heads, -1)).transpose(1, 2)
        for part in (heads.query(first), heads.key(tokens), heads.value(tokens))
    )
    context = nn.functional.scaled_dot_product_attention(
        query, key, value, hidden.mask[:, None, None], heads.dropout.p if heads.training else 0
    )
    return last.feed_forward_chunk(last.attention.output(context.transpose(1, 2).flatten(2), first))


def _run_layers(bert: BertModel, hidden: Hidden, layers: slice) -> Tensor:
    values = hidden.values
    # Checking for a batch without padding would force a GPU synchronisation.
    mask = create_bidirectional_mask(
        config=bert.config,
        inputs_embeds=values,
        attention_mask=hidden.mask,
        allow_is_bidirectional_skip=values.is_cpu,
    )
    for layer in bert.encoder.layer[layers]:
        values = layer(values, mask)
    return values

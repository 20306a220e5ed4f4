"""BERT, split after any of its layers."""

from functools import cached_property
from typing import Self

from torch import Tensor, nn
from transformers import BertForSequenceClassification, BertModel
from transformers.masking_utils import create_bidirectional_mask

from causalconcept.attribution.bert_lrp import BertRelevance
from causalconcept.errors import InputError
from causalconcept.hardware import Hardware
from causalconcept.models.split import Batch, DenseHead, Head, Hidden, SplitModel, Targets


def split_bert(network: BertForSequenceClassification, layer: int) -> SplitModel:
    """The last layer gives the pooled vector that the classifier reads; others give tokens."""
    depth = network.config.num_hidden_layers
    if not 0 <= layer <= depth:
        raise InputError(f"This BERT has no layer {layer}; choose one from 0 to {depth}.")
    return PooledBert(network) if layer == depth else TokenBert(network, layer)


class PooledBert(SplitModel):
    def __init__(self, network: BertForSequenceClassification) -> None:
        super().__init__()
        self.network = network
        self.head = DenseHead(nn.Sequential(network.dropout, network.classifier))

    def phi(self, batch: Batch) -> Hidden:
        pooled = self.network.bert(batch.inputs, attention_mask=batch.mask).pooler_output
        return Hidden.unpadded(pooled[:, None])

    def relevance(self, example: Batch, targets: Targets) -> Tensor:
        return self._lrp(example.inputs[0], targets.directions)

    @cached_property
    def _lrp(self) -> BertRelevance:
        return BertRelevance(self.network.bert)


class TokenBert(SplitModel):
    def __init__(self, network: BertForSequenceClassification, layer: int) -> None:
        super().__init__()
        self.network = network
        self.layer = layer
        self.head: UpperLayers = UpperLayers(network, layer)

    def phi(self, batch: Batch) -> Hidden:
        embedded = Hidden(self.network.bert.embeddings(batch.inputs), batch.mask)
        return Hidden(_run_layers(self.network.bert, embedded, slice(self.layer)), batch.mask)

    def relevance(self, example: Batch, targets: Targets) -> Tensor:
        return targets.score(self.phi(example).values[0]).T

    def on(self, hardware: Hardware) -> Self:
        self.head.hardware = hardware
        return super().on(hardware)


class UpperLayers(Head):
    """Unlike a linear head, this one costs enough to be worth mixed precision."""

    hardware = Hardware()

    def __init__(self, network: BertForSequenceClassification, layer: int) -> None:
        super().__init__()
        self.network = network
        self.layer = layer

    def logits(self, hidden: Hidden) -> Tensor:
        with self.hardware.autocast():
            tokens = _run_layers(self.network.bert, hidden, slice(self.layer, None))
        pooled = self.network.bert.pooler(tokens.to(hidden.values.dtype))  # type: ignore[misc]
        return self.network.classifier(self.network.dropout(pooled))


def _run_layers(bert: BertModel, hidden: Hidden, layers: slice) -> Tensor:
    values = hidden.values
    mask = create_bidirectional_mask(
        config=bert.config, inputs_embeds=values, attention_mask=hidden.mask
    )
    for layer in bert.encoder.layer[layers]:
        values = layer(values, mask)
    return values

"""The paper's Transformer encoder, trained from scratch (Appendix G.1)."""

from pathlib import Path

import pandas as pd
import torch
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer
from torch import Tensor, nn

from causalconcept.attribution.attention import rollout, weighted_attention
from causalconcept.errors import InputError
from causalconcept.models.split import Batch, Hidden, LinearHead, SplitModel, Targets
from causalconcept.models.texts import TokenizedTexts
from workflow.classifiers.base import Classifier
from workflow.classifiers.vocabulary import build_tokenizer


class Block(nn.Module):
    """`nn.TransformerEncoderLayer` without dropout, which can also return its attention map."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = nn.Linear(width, 3 * width)
        self.project = nn.Linear(width, width)
        self.feed = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        projected = self.query_key_value(tokens).unflatten(-1, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)
        similarity = query * query.shape[-1] ** -0.5 @ key.mT
        attention = similarity.masked_fill(~mask[:, None, None], -torch.inf).softmax(-1)
        context = (attention @ value).transpose(1, 2).flatten(2)
        tokens = self.norms[0](tokens + self.project(context))
        return self.norms[1](tokens + self.feed(tokens)), attention


class Transformer(SplitModel):
    """Split at the mean of the last layer's tokens."""

    def __init__(
        self, vocabulary: int, classes: int, width: int, depth: int, heads: int, dropout: float
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width)
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.dropout = nn.Dropout(dropout)
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(depth))
        self.head = LinearHead(nn.Linear(width, classes))

    def phi(self, batch: Batch) -> Hidden:
        return Hidden.unpadded(self._encode(self.embed(batch.inputs), batch.mask)[0])

    @torch.enable_grad()
    def relevance(self, example: Batch, targets: Targets) -> Tensor:
        embedded = self.embed(example.inputs).detach().requires_grad_()
        pooled, maps = self._encode(embedded, example.mask)
        # The mean reads every position alike, so every row of the rollout counts.
        return rollout(weighted_attention(targets.directions @ pooled[0, 0], maps)).mean(1)

    def embed(self, ids: Tensor) -> Tensor:
        width = self.embedding.embedding_dim
        frequencies = 10000 ** (-torch.arange(0, width, 2, device=ids.device) / width)
        angles = torch.arange(ids.shape[1], device=ids.device)[:, None] * frequencies
        positions = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :width]
        return self.dropout(self.embedding(ids) * width**0.5 + positions)

    def _encode(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, list[Tensor]]:
        maps = []
        for block in self.blocks:
            tokens, attention = block(tokens, mask)
            maps.append(attention)
        weights = mask / mask.sum(1, keepdim=True)
        return (tokens * weights[..., None]).sum(1, keepdim=True), maps


class TransformerClassifier(Classifier):
    def create(self, train: pd.DataFrame) -> None:
        self._build(build_tokenizer(train["text"], self.settings["vocabulary"]))

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / "tokenizer.json"))
        save_model(self.network, str(folder / "model.safetensors"))

    def load(self, folder: Path) -> None:
        self._build(Tokenizer.from_file(str(folder / "tokenizer.json")))
        load_model(self.network, folder / "model.safetensors")

    def split(self, layer: int) -> SplitModel:
        depth = len(self.network.blocks)
        if layer != depth:
            raise InputError(f"The Transformer splits after its last layer; set layer to {depth}.")
        return self.network

    def inputs(self, frame: pd.DataFrame) -> TokenizedTexts:
        return TokenizedTexts(frame["text"].tolist(), self.tokenizer, self.settings["max_length"])

    def _build(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.network = Transformer(
            tokenizer.get_vocab_size(), len(self.dataset["labels"]), **self.settings["architecture"]
        )

"""The paper's Transformer encoder, trained from scratch (Appendix G.1)."""

from pathlib import Path

import pandas as pd
import torch
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer
from torch import Tensor, nn

from causalconcept.models.split import Batch, Hidden, LinearHead, SplitModel
from causalconcept.text.tokens import TextEncoder, TokenizedTexts
from workflow.classifiers.base import Classifier, check_last_layer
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

    relevance_rule = "attention_rollout"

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

    def attention_maps(self, example: Batch) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """The pooled vector of one text, the maps that led to it, and no cross-attention."""
        embedded = self.embed(example.inputs).detach().requires_grad_()
        pooled, maps = self._encode(embedded, example.mask)
        return pooled[0, 0], maps, []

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

    def split(self, layer: int | str) -> SplitModel:
        check_last_layer("The Transformer", layer, len(self.network.blocks))
        return self.network

    def inputs(self, frame: pd.DataFrame) -> TokenizedTexts:
        encoder = TextEncoder(self.tokenizer, self.settings["max_length"], as_corpus=True)
        return TokenizedTexts(frame["text"].tolist(), encoder)

    def _build(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.network = Transformer(
            tokenizer.get_vocab_size(), len(self.dataset["labels"]), **self.settings["architecture"]
        )

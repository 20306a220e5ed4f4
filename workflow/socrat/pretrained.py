"""T5 as a translator, with its attention in SOCRAT's tokens."""

from typing import Any

import numpy as np
import torch

from causalconcept.socrat.text_generator import TextGenerator
from causalconcept.socrat.tokens import tokenize


class Pretrained(TextGenerator):
    def __init__(self, folder: str, settings: dict[str, Any], device: str) -> None:
        super().__init__(folder, settings["max_new_tokens"], device)
        self.prefix: str = settings["prefix"]
        self.layer: int = settings["attention_layer"]
        self.network.set_attn_implementation("eager")

    @torch.no_grad()
    def attention(self, text: str, output: str) -> np.ndarray:
        """`[input, output]`: the mean over one decoder layer's heads."""
        source, target = (
            self.tokenizer(side, return_offsets_mapping=True)
            for side in (self.prefix + text, output)
        )
        ids = [torch.tensor([side.input_ids], device=self.device) for side in (source, target)]
        found = self.network(input_ids=ids[0], labels=ids[1], output_attentions=True)
        pieces = found.cross_attentions[self.layer - 1][0].mean(0).cpu().numpy()
        inputs = _overlaps(text, np.array(source.offset_mapping) - len(self.prefix))
        outputs = _overlaps(output, np.array(target.offset_mapping))
        return inputs @ pieces.T @ (outputs / outputs.sum(1, keepdims=True).clip(1)).T


def _overlaps(text: str, pieces: np.ndarray) -> np.ndarray:
    """`[tokens, the model's pieces]`."""
    starts, ends = np.array(tokenize(text).spans).T[..., None]
    return ((pieces[:, 0] < ends) & (pieces[:, 1] > starts)).astype(float)

"""The black boxes that are trained here: a speller, translators and a dialogue model."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from causalconcept.runtime.checkpoints import Checkpoint
from causalconcept.runtime.training import learning_rate_schedule, train_network
from causalconcept.socrat.tokens import Unit
from causalconcept.socrat.vocabulary import Vocabulary, pad_batch
from workflow.socrat.recurrent_network import RecurrentNetwork


class Recurrent:
    prefix = ""

    def __init__(self, source: Vocabulary, target: Vocabulary, width: int, device: str) -> None:
        self.source, self.target, self.width = source, target, width
        self.device = torch.device(device)
        self.network = RecurrentNetwork(len(source), len(target), width).to(device).eval()

    @classmethod
    def train(
        cls,
        sources: Sequence[str],
        targets: Sequence[str],
        unit: Unit,
        settings: dict[str, Any],
        device: str,
        seed: int,
        checkpoint: Checkpoint,
    ) -> Self:
        torch.manual_seed(seed)
        words = [Vocabulary.of(side, settings["vocabulary"], unit) for side in (sources, targets)]
        model = cls(words[0], words[1], settings["width"], device)
        sides = [list(map(words[0].encode, sources)), list(map(words[1].encode, targets))]

        def loss(rows: torch.Tensor, _: int) -> torch.Tensor:
            batch = [
                pad_batch((side[row] for row in rows.tolist()), model.device) for side in sides
            ]
            return model.network.loss(*batch)

        sizes = {key: settings[key] for key in ("steps", "batch_size")}
        lengths = torch.tensor(list(map(len, sides[1])))
        rate = learning_rate_schedule(settings["learning_rate"], settings["steps"])
        train_network(model.network, loss, lengths, rate, **sizes, seed=seed, checkpoint=checkpoint)
        return model

    def save(self, folder: Path) -> None:
        config = {"source": self.source.tokens, "target": self.target.tokens}
        text = json.dumps({**config, "unit": self.source.unit, "width": self.width})
        (folder / "model.json").write_text(text)
        weights = {name: weight.cpu().clone() for name, weight in self.network.state_dict().items()}
        save_file(weights, folder / "model.safetensors")

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        config = json.loads((folder / "model.json").read_text())
        source, target = (Vocabulary(config[side], config["unit"]) for side in ("source", "target"))
        model = cls(source, target, config["width"], device)
        model.network.load_state_dict(load_file(folder / "model.safetensors"))
        return model

    @torch.no_grad()
    def __call__(self, texts: list[str]) -> list[str]:
        rows = list(map(self.source.encode, texts))
        # Each text has a limit of its own, so that its answer does not depend on the batch.
        limits = [2 * len(row) + 6 for row in rows]
        written = self.network.generate(pad_batch(rows, self.device), max(limits)).tolist()
        return [self.target.decode(ids[:most]) for ids, most in zip(written, limits, strict=True)]

    @torch.no_grad()
    def attention(self, text: str, output: str) -> np.ndarray:
        """`[input, output]`, in SOCRAT's tokens."""
        source, target = self.source.encode(text), self.target.encode(output)
        found = self.network.attention(*(pad_batch([ids], self.device) for ids in (source, target)))
        return found[0, :-1, :-1].T.cpu().numpy()

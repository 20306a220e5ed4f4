"""The paper's CNN for the shapes (Appendix B.2)."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from causalconcept.errors import InputError
from causalconcept.models.split import Batch, DenseHead, Hidden, SplitModel, Task
from toy_data.shapes import N_SHAPES
from toy_data.shapes_drawing import Painter
from workflow.classifiers.base import Classifier, check_last_layer
from workflow.data.generated import scenes_of

KERNEL = 5
# An image costs about as much as a text of this many tokens, which keeps batches in memory.
IMAGE_LENGTH = 32


class Cnn(SplitModel):
    """Split at the last pooled map, where each cell is one position."""

    relevance_rule = "grad_cam"

    def __init__(
        self, size: int, channels: int, pools: Sequence[int], padding: int, hidden: int
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        self.size, side, self.inset, stride = size, size, 0, 1
        for depth, pool in enumerate(pools):
            convolution = nn.Conv2d(channels if depth else 3, channels, KERNEL, padding=padding)
            layers += [convolution, nn.ReLU(), nn.MaxPool2d(pool)]
            lost = KERNEL // 2 - padding
            # The last convolution's map lies over `span` pixels, `inset` from the top left.
            self.inset += lost * stride
            self.span = (side - 2 * lost) * stride
            side, stride = (side - 2 * lost) // pool, stride * pool
        if side < 1:
            raise InputError(f"Pooling by {pools} leaves nothing of {size} pixels; pool less.")
        self.features = nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        dense = [nn.Linear(side * side * channels, hidden), nn.ReLU(), nn.Linear(hidden, N_SHAPES)]
        self.head = DenseHead(nn.Sequential(*dense), Task.MULTI_LABEL)

    def phi(self, batch: Batch) -> Hidden:
        return Hidden.unpadded(self.features(batch.inputs).flatten(2).mT)

    def feature_map(self, example: Batch) -> tuple[Tensor, Tensor]:
        """One image's activations summed over positions, and the unpooled map that led to them."""
        unpooled = self.features[:-1](example.inputs).detach().requires_grad_()
        return self.features[-1](unpooled)[0].sum((1, 2)), unpooled

    def over_image(self, heat: Tensor) -> Tensor:
        """Lay heat maps of the unpooled map over the pixels that it was made from."""
        heat = nn.functional.interpolate(heat[None], self.span, mode="bicubic")[0].clamp(min=0)
        rest = self.size - self.inset - self.span
        return nn.functional.pad(heat, (self.inset, rest, self.inset, rest))


class ShapeImages:
    def __init__(self, painter: Painter) -> None:
        self.painter = painter
        self.lengths = torch.full((len(painter.shapes),), IMAGE_LENGTH)

    def batch(self, rows: Tensor) -> Batch:
        images = self.painter.draw(rows)
        return Batch(images, images.new_ones(len(rows), 1, dtype=torch.bool))


class CnnClassifier(Classifier):
    def create(self, train: pd.DataFrame) -> None:
        self._build()

    def save(self, folder: Path) -> None:
        weights = {name: value.contiguous() for name, value in self.network.state_dict().items()}
        save_file(weights, folder / "model.safetensors")

    def load(self, folder: Path) -> None:
        self._build()
        self.network.load_state_dict(load_file(folder / "model.safetensors"))

    def split(self, layer: int | str) -> SplitModel:
        check_last_layer("The CNN", layer, len(self.settings["architecture"]["pools"]))
        return self.network

    def inputs(self, frame: pd.DataFrame) -> ShapeImages:
        """They are drawn on the device that the network is on by now."""
        canvas, device = (
            (self.dataset["size"], self.dataset["margin"]),
            self.network.hardware.device,
        )
        return ShapeImages(Painter(scenes_of(frame), *canvas, device))

    def _build(self) -> None:
        self.network = Cnn(self.dataset["size"], **self.settings["architecture"])

"""Rendering scenes of coloured shapes on black, at any resolution."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from causalconcept.errors import InputError
from toy_data.shapes import GRID, Scenes

MIN_CELL = 7
_SUPERSAMPLING = 4
_STROKE = 0.24
_COLOURS = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, 0, 1), (0, 1, 1), (1, 1, 1)]

# Which points of the square from -1 to 1 are inside each shape; y points down.
SHAPES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "disc": lambda x, y: x.hypot(y) < 0.85,
    "plus": lambda x, y: x.abs().minimum(y.abs()) < _STROKE,
    "triangle up": lambda x, y: 2 * x.abs() < y + 1,
    "frame": lambda x, y: x.abs().maximum(y.abs()) > 1 - 1.6 * _STROKE,
    "cross": lambda x, y: (x.abs() - y.abs()).abs() < 1.4 * _STROKE,
    "square": lambda x, y: x.abs() <= 1,
    "ring": lambda x, y: (x.hypot(y) - 0.75).abs() < _STROKE,
    "triangle down": lambda x, y: 2 * x.abs() < 1 - y,
    "dash": lambda x, y: y.abs() < _STROKE,
    "bar": lambda x, y: x.abs() < _STROKE,
    "slash": lambda x, y: (x + y).abs() < 1.4 * _STROKE,
    "triangle left": lambda x, y: 2 * y.abs() < x + 1,
    "hourglass": lambda x, y: x.abs() < y.abs(),
    "corner": lambda x, y: (-x).maximum(y) > 1 - 2 * _STROKE,
    "equals": lambda x, y: (y.abs() - 0.55).abs() < _STROKE,
}


def draw(scenes: Scenes, size: int, margin: int = 0) -> Tensor:
    """Render all `scenes` on the CPU. The arguments are those of `Painter`."""
    return Painter(scenes, size, margin).draw(torch.arange(len(scenes.present)))


class Painter:
    """Keeps scenes on a device and renders them there, without a GPU sync.

    Args:
        scenes: The scenes to render.
        size: The side of an image in pixels.
        margin: How many of the last rows and columns stay empty.
        device: Where to render.
    """

    def __init__(
        self, scenes: Scenes, size: int, margin: int, device: str | torch.device = "cpu"
    ) -> None:
        self.size, self.side = size, (size - margin) // GRID
        if self.side < MIN_CELL:
            raise InputError(
                f"A canvas of {size} pixels with a margin of {margin} is too small to tell the "
                f"shapes apart; use a size of {GRID * MIN_CELL + margin} or more."
            )
        # Each cell gets a shape and a colour, which is black where there is none.
        image, shape = torch.tensor(scenes.present).nonzero(as_tuple=True)
        cell = torch.tensor(scenes.cell)[image, shape]
        shapes = torch.zeros(len(scenes.present), GRID * GRID, dtype=torch.long)
        colours = torch.zeros(*shapes.shape, 3)
        shapes[image, cell] = shape
        chosen = torch.tensor(scenes.colour)[image, shape]
        colours[image, cell] = torch.tensor(_COLOURS).float()[chosen]
        self.shapes = shapes.unflatten(1, (GRID, GRID)).to(device)
        self.colours = colours.mT.unflatten(2, (GRID, GRID)).to(device)
        # Rasterized on the CPU, so that every device has the same pixels.
        self.sprites = _sprites(self.side).to(device)

    def draw(self, rows: Tensor) -> Tensor:
        """Render the scenes at `rows` as `[images, 3, size, size]`, with values from 0 to 1."""
        rows, span = rows.to(self.shapes.device, non_blocking=True), GRID * self.side
        # The axes are image, channel, cell row, pixel row, cell column, pixel column.
        sprites = self.sprites[self.shapes[rows]].transpose(2, 3)[:, None]
        cells = self.colours[rows][:, :, :, None, :, None] * sprites
        canvas = cells.new_zeros(len(rows), 3, self.size, self.size)
        canvas[..., :span, :span] = cells.reshape(-1, 3, span, span)
        return canvas


@cache
def _sprites(side: int) -> Tensor:
    # The span goes past ±1 to leave a gap between neighbours.
    axis = torch.linspace(-1.2, 1.2, side * _SUPERSAMPLING)
    x, y = torch.meshgrid(axis, axis, indexing="xy")
    in_square = x.abs().maximum(y.abs()) <= 1
    fine = torch.stack([inside(x, y) & in_square for inside in SHAPES.values()])
    return torch.nn.functional.avg_pool2d(fine.float(), _SUPERSAMPLING)

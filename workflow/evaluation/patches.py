"""The shape on which Grad-CAM finds each concept, in the training images that show it most."""

import base64
import io
from itertools import islice

import torch
from PIL import Image
from torch import Tensor

from causalconcept.attribution.tracing import example, top_activating_rows, trace
from toy_data.shapes import GRID
from workflow.evaluation.fit import Evaluation, Values

GAP, DIMMED = 1, 0.4


def patches(fit: Evaluation, count: int) -> Values:
    dataset, images = fit.job.settings["dataset"], fit.classifier.inputs(fit.rows("train"))
    side = (dataset["size"] - dataset["margin"]) // GRID
    strips = {}
    for concept, rows in top_activating_rows(fit.pruned, fit.train, len(fit.train)).items():
        # A concept of the empty canvas is strongest in images that have no shape at all.
        drawn = (example(fit.model, images, row) for row in rows)
        batches = list(islice((batch for batch in drawn if batch.inputs.any()), count))
        heats = [trace(fit.model, fit.pruned, batch, [concept])[0] for batch in batches]
        if cut := [
            hottest_shape(batch.inputs[0], heat, side)
            for batch, heat in zip(batches, heats, strict=True)
            if heat.any()
        ]:
            strips[concept] = _png(cut)
    return {"patches": strips}


def hottest_shape(image: Tensor, heat: Tensor, side: int) -> Tensor:
    """Return the grid cell whose shape has most heat, dimmed if an empty cell has twice as much."""

    def cells(pixels: Tensor) -> Tensor:
        grid = pixels[:, : GRID * side, : GRID * side].unfold(1, side, side).unfold(2, side, side)
        return grid.flatten(1, 2).transpose(0, 1)

    shapes, warmth = cells(image.cpu()), cells(heat[None]).sum((1, 2, 3))
    best = warmth.where(shapes.flatten(1).any(1), -1).argmax()
    return shapes[best] * (1 if 2 * warmth[best] >= warmth.max() else DIMMED)


def _png(images: list[Tensor]) -> str:
    """The images side by side, as base64."""
    strip = torch.cat([torch.nn.functional.pad(image, (GAP,) * 4, value=1) for image in images], 2)
    file = io.BytesIO()
    Image.fromarray((255 * strip).round().byte().permute(1, 2, 0).cpu().numpy()).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()

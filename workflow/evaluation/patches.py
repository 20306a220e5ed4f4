"""Where Grad-CAM finds each concept, in the training images that show it most."""

import base64
import io

import torch
from PIL import Image
from torch import Tensor

from causalconcept.attribution.patches import hottest_patch
from causalconcept.attribution.tracing import example, top_activating_rows, trace
from toy_data.shapes import GRID
from workflow.evaluation.fit import Evaluation, Values

PATCH_CELLS = 1.5
GAP = 1


def patches(fit: Evaluation, count: int) -> Values:
    dataset, images = fit.job.settings["dataset"], fit.classifier.inputs(fit.rows("train"))
    side = round(PATCH_CELLS * (dataset["size"] - dataset["margin"]) / GRID)
    strips = {}
    for concept, rows in top_activating_rows(fit.pruned, fit.train, count).items():
        batches = [example(fit.model, images, row) for row in rows]
        heats = [trace(fit.model, fit.pruned, batch, [concept])[0] for batch in batches]
        if cut := [
            hottest_patch(batch.inputs[0], heat, side)
            for batch, heat in zip(batches, heats, strict=True)
            if heat.any()
        ]:
            strips[concept] = _png(cut)
    return {"patches": strips}


def _png(images: list[Tensor]) -> str:
    """The images side by side, as base64."""
    strip = torch.cat([torch.nn.functional.pad(image, (GAP,) * 4, value=1) for image in images], 2)
    file = io.BytesIO()
    Image.fromarray((255 * strip).round().byte().permute(1, 2, 0).cpu().numpy()).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()

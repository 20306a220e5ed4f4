"""Cut out where Grad-CAM finds each concept in the training images that show it most."""

import base64
import io

import torch
from PIL import Image
from torch import Tensor

from causalconcept.attribution.patches import hottest_patch
from causalconcept.attribution.tracing import example, strongest_rows, trace
from toy_data.shapes import GRID
from workflow.job import running
from workflow.site import Site, Values, each_run

PATCH_CELLS = 1.5
GAP = 1


def png(patches: list[Tensor]) -> str:
    """The patches side by side, as base64."""
    strip = torch.cat([torch.nn.functional.pad(one, (GAP,) * 4, value=1) for one in patches], 2)
    file = io.BytesIO()
    Image.fromarray((255 * strip).round().byte().permute(1, 2, 0).cpu().numpy()).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def cut(site: Site) -> Values:
    concepts, dataset = site.concepts(), job.settings["dataset"]
    train = site.activations("train")
    images = site.classifier.inputs(site.rows("train"))
    side = round(PATCH_CELLS * (dataset["size"] - dataset["margin"]) / GRID)
    strips = {}
    for concept, rows in strongest_rows(concepts, train, job.settings["patches"]).items():
        batches = [example(site.model, images, row) for row in rows]
        heats = [trace(site.model, concepts, batch, [concept])[0] for batch in batches]
        if patches := [
            hottest_patch(batch.inputs[0], heat, side)
            for batch, heat in zip(batches, heats, strict=True)
            if heat.any()
        ]:
            strips[concept] = png(patches)
    return {"patches": strips}


with running() as job:
    each_run(job, cut)

"""Finding the inputs that show a concept most, and tracing it back into them."""

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.attribution.rules import relevance
from causalconcept.concepts.contract import Concepts, all_input_scores
from causalconcept.models.split import Batch, Inputs, SplitModel, Targets


def top_activating_rows(concepts: Concepts, data: Activations, count: int) -> dict[int, list[int]]:
    """For each explained concept, up to `count` rows where its score is highest and above 0."""
    scores = all_input_scores(concepts, data)
    best = scores.argsort(dim=0, descending=True, stable=True)[:count]
    return {
        concept: [row for row in best[:, concept].tolist() if scores[row, concept] > 0]
        for concept in concepts.explained
    }


def example(model: SplitModel, inputs: Inputs, row: int) -> Batch:
    """One row alone, so that its explanation cannot depend on padding or on other rows."""
    return inputs.batch(torch.tensor([row])).to(model.hardware.device)


@torch.no_grad()
def trace(
    model: SplitModel,
    concepts: Concepts,
    batch: Batch,
    chosen: list[int],
    signs: Tensor | None = None,
) -> Tensor:
    """The relevance of each token or pixel for each chosen concept.

    A sign of -1 asks what makes that concept's score negative.
    """
    directions = concepts.directions[chosen]
    turn = directions.new_ones(len(chosen)) if signs is None else signs
    targets = Targets(
        directions * turn[:, None], lambda values: concepts.encode(values)[..., chosen] * turn
    )
    return relevance(model, batch, targets).cpu()

"""Finding a concept's top-activating examples, and attributing it to their tokens or pixels."""

import torch
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.attribution.rules import relevance
from causalconcept.concepts.contract import Concepts, all_input_scores
from causalconcept.models.split import Batch, Inputs, SplitModel, Targets


def top_activating_rows(concepts: Concepts, data: Activations, count: int) -> dict[int, list[int]]:
    """Return, for each explained concept, the rows with its highest positive scores.

    Args:
        concepts: The fitted concepts.
        data: The activations to search.
        count: The most rows per concept.
    """
    scores = all_input_scores(concepts, data)
    best = scores.argsort(dim=0, descending=True, stable=True)[:count]
    return {
        concept: [row for row in best[:, concept].tolist() if scores[row, concept] > 0]
        for concept in concepts.explained
    }


def example(model: SplitModel, inputs: Inputs, row: int) -> Batch:
    """Return one row as a batch, so that its attribution cannot depend on padding or other rows.

    Args:
        model: The model, to whose device the batch goes.
        inputs: The data set.
        row: The row index.
    """
    return inputs.batch(torch.tensor([row])).to(model.hardware.device)


@torch.no_grad()
def trace(
    model: SplitModel,
    concepts: Concepts,
    batch: Batch,
    chosen: list[int],
    signs: Tensor | None = None,
) -> Tensor:
    """Return each token's or pixel's relevance to each chosen concept, on the CPU.

    Args:
        model: The split classifier.
        concepts: The fitted concepts.
        batch: One unpadded example.
        chosen: The indices of the concepts.
        signs: 1 or −1 for each; −1 attributes a negative score. By default all 1.
    """
    directions = concepts.directions[chosen]
    sign = directions.new_ones(len(chosen)) if signs is None else signs
    targets = Targets(
        directions * sign[:, None], lambda values: concepts.encode(values)[..., chosen] * sign
    )
    return relevance(model, batch, targets).cpu()

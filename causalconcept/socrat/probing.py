"""From a text's perturbations to its graph, by way of the black box."""

from collections.abc import Sequence

from causalconcept.errors import InputError
from causalconcept.socrat.graph import Graph, estimate_graph
from causalconcept.socrat.perturbing import Spread, spread
from causalconcept.socrat.queries import Queries
from causalconcept.socrat.tokens import Unit


def probe(
    queries: Queries,
    text: str,
    perturbed: Sequence[str],
    asked: int,
    prefix: str = "",
    unit: Unit = "word",
    output_unit: Unit = "word",
) -> tuple[Graph, Spread]:
    """Step 2, on those perturbations that the budget allows."""
    texts = list(dict.fromkeys([text, *perturbed]))
    if len(texts) == 1:
        raise InputError("The perturbation model made no other text; try another one.")
    queries.ask([prefix + variant for variant in texts])
    known = {
        variant: queries.answers[prefix + variant]
        for variant in texts
        if prefix + variant in queries.answers
    }
    graph = estimate_graph(text, known, unit=unit, output_unit=output_unit)
    return graph, spread(text, list(known)[1:], asked, unit)

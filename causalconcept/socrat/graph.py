"""Step 2: estimating the dependency graph between input and output tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalconcept.errors import InputError
from causalconcept.socrat.perturbations import Spread, spread
from causalconcept.socrat.queries import Queries
from causalconcept.socrat.regression import regress
from causalconcept.socrat.tokens import Unit, presence, tokenize

_DECIMALS = 6


class NoVariationError(InputError):
    """The output was empty, or kept all its tokens under every perturbation.

    Attributes:
        message: What went wrong, as `str(error)` gives it.
        answers: All that the black box answered, to pass to `explain` again.
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.answers: dict[str, str] = {}


@dataclass(frozen=True, eq=False)
class Graph:
    """How much each output token depends on each input token.

    Attributes:
        input: The input's tokens.
        output: The output's tokens.
        weights: `[input, output]`: what an input token adds to an output token's log-odds.
        uncertainty: The weights' standard deviations.
    """

    input: list[str]
    output: list[str]
    weights: np.ndarray
    uncertainty: np.ndarray


def estimate_graph(
    text: str, answers: Mapping[str, str], *, unit: Unit = "word", output_unit: Unit = "word"
) -> Graph:
    """Estimate the dependencies by Bayesian logistic regression (step 2).

    Args:
        text: The input to explain.
        answers: The black box's output for `text` and for each of its perturbations.
        unit: The input's tokens: "word" or "character".
        output_unit: The output's tokens, likewise.
    """
    if text not in answers:
        raise InputError("The answers lack the one for the text itself; add it.")
    source, output = tokenize(text, unit).words, tokenize(answers[text], output_unit).words
    if not source:
        raise InputError("The text is empty; give one with at least one word.")
    if not output:
        raise NoVariationError(
            "The model's output is empty, so there is nothing to explain; try another text or "
            "prompt."
        )
    kept = presence(answers[text], list(answers.values()), output_unit)
    if kept.all():
        raise NoVariationError(
            f"The output never varied in {len(answers) - 1} perturbations, so it shows no "
            "dependence on the input; try more perturbations or another text."
        )
    weights, uncertainty = regress(presence(text, list(answers), unit), kept)
    # Adding 0 turns -0.0 into 0.0.
    return Graph(source, output, weights.round(_DECIMALS) + 0, uncertainty.round(_DECIMALS))


def query_graph(
    queries: Queries,
    text: str,
    perturbed: Sequence[str],
    asked: int,
    prefix: str = "",
    unit: Unit = "word",
    output_unit: Unit = "word",
) -> tuple[Graph, Spread]:
    """Query the black box with as many perturbations as the budget allows, and estimate the graph.

    Args:
        queries: The black box, with its cache and budget.
        text: The input to explain.
        perturbed: Its perturbations.
        asked: How many were requested, for the `Spread`.
        prefix: A task prompt that is put before every query.
        unit: The input's tokens: "word" or "character".
        output_unit: The output's tokens, likewise.
    """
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

"""SOCRAT end to end (Algorithm 1 of the slides): perturb, estimate the graph, partition it."""

import warnings

from causalconcept.errors import InputError, check_integer
from causalconcept.socrat.edits import Edits
from causalconcept.socrat.graph import NoVariationError, estimate_graph, query_graph
from causalconcept.socrat.perturbations import MAX_TOKENS, Perturber, read_text
from causalconcept.socrat.queries import Answers, BlackBox, Queries
from causalconcept.socrat.result import SequenceExplanation
from causalconcept.socrat.selection import GAMMA, TIME_LIMIT, check_selection, select_chunks
from causalconcept.socrat.tokens import Unit, tokenize

MAX_PERTURBATIONS = 100_000
MAX_OUTPUT_TOKENS = 2 * MAX_TOKENS
NOT_REPEATABLE = (
    "The model gave two different answers to the same text, so the weights mix sampling noise with "
    "its dependence on the input; turn its sampling off."
)


def explain(
    black_box: BlackBox,
    text: str,
    *,
    prefix: str = "",
    perturber: Perturber | None = None,
    perturbations: int = 100,
    budget: int = 1000,
    batch_size: int = 16,
    answers: Answers | None = None,
    unit: Unit = "word",
    output_unit: Unit = "word",
    n_chunks: int | None = None,
    gamma: float = GAMMA,
    time_limit: float | None = TIME_LIMIT,
    node_limit: int | None = None,
    seed: int = 0,
) -> SequenceExplanation:
    """Find which tokens of `text` each token of a black box's output depends on.

    Args:
        black_box: A function from a list of texts to a list with an answer for each.
        text: The input to explain, of up to 200 tokens.
        prefix: A task prompt that is put before every query, and never perturbed.
        perturber: A function from a text, a count and a seed to similar texts. By default
            `MaskedWords()` for words, and `Edits()` for characters.
        perturbations: How many to generate; use about five for each token of a long text.
        budget: The most texts to send to the black box.
        batch_size: Texts per call of the black box.
        answers: A cache of its answers, by query. New answers are added to it.
        unit: The input's tokens: "word" or "character".
        output_unit: The output's tokens, likewise.
        n_chunks: How many chunks; by default one for every three tokens of the shorter side.
        gamma: Γ, the robustness budget: how many cut edges count one standard deviation heavier.
        time_limit: Seconds for the exact solver: 0 for the heuristic alone, None for no limit.
        node_limit: The most branch-and-bound nodes. With `time_limit=None`, results repeat exactly.
        seed: Seeds the perturber.

    Raises:
        BlackBoxError: If the black box fails.
        NoVariationError: If its output is empty or never changes.
    """
    check_request(text, perturbations, budget, batch_size, seed, unit)
    check_selection(n_chunks, gamma, time_limit, node_limit)
    tokenize("", output_unit)
    if not callable(black_box):
        raise InputError("The black box is not a function; give one from texts to texts.")
    queries = Queries(black_box, {} if answers is None else answers, budget, batch_size)
    perturber = perturber or _default_perturber(unit)
    queries.ask([prefix + text])
    output = queries.answers[prefix + text]
    _check_output(text, output, unit, output_unit)
    if not (repeatable := queries.repeats(prefix + text)):
        warnings.warn(NOT_REPEATABLE, stacklevel=2)
    perturbed = list(perturber(text, perturbations, seed))[:perturbations]
    try:
        graph, spread = query_graph(
            queries, text, perturbed, perturbations, prefix, unit, output_unit
        )
    except NoVariationError as error:
        error.answers = dict(queries.answers)
        raise
    selection = select_chunks(
        graph, n_chunks, gamma=gamma, time_limit=time_limit, node_limit=node_limit
    )
    return SequenceExplanation(
        text, prefix, output, graph, selection, spread, queries.sent, repeatable
    )


def check_request(
    text: str, perturbations: int, budget: int, batch_size: int, seed: int, unit: Unit = "word"
) -> None:
    """Validate the arguments of `explain` before a model is loaded.

    Args:
        text: The input to explain.
        perturbations: How many to generate.
        budget: The most queries.
        batch_size: Texts per call of the black box.
        seed: The perturber's seed.
        unit: "word" or "character".
    """
    read_text(text, unit)
    check_integer("number of perturbations", perturbations, 1, MAX_PERTURBATIONS)
    check_integer("budget", budget, 3, 10 * MAX_PERTURBATIONS)
    check_integer("batch size", batch_size, 1, MAX_PERTURBATIONS)
    check_integer("seed", seed, 0, 2**32 - 1)


def _check_output(text: str, output: str, unit: Unit, output_unit: Unit) -> None:
    """Refuse an empty or overlong output before any more of the budget is spent."""
    if not output.strip():
        estimate_graph(text, {text: output}, unit=unit, output_unit=output_unit)
    if len(tokenize(output, output_unit)) > MAX_OUTPUT_TOKENS:
        raise InputError(
            f"The model's output has more than {MAX_OUTPUT_TOKENS} tokens; make it answer more "
            "briefly."
        )


def _default_perturber(unit: Unit) -> Perturber:
    if unit == "character":
        return Edits()
    # Imported late, as a black box with a perturber of its own needs no torch.
    from causalconcept.socrat.masked import MaskedWords

    return MaskedWords()

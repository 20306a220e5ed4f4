"""The one list of measures: how each is shown, and which step computes it.

It names functions instead of importing them, so that the Snakefile and the report need no torch.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from typing import Any

from causalconcept.errors import InputError
from workflow.config.fields import Json
from workflow.config.messages import unknown


@dataclass(frozen=True)
class Step:
    """A kind of job, whose records are named after it.

    With a `function`, it is a job of the rule `evaluate`, which calls the function with an
    `Evaluation` and with `options` of the config.
    """

    name: str
    function: str | None = None
    options: Callable[[Any], Json] = lambda config: {}
    needs_rationales: bool = False


@dataclass(frozen=True)
class Measure:
    """Without a `format` it is no single number, and stays out of measures.csv."""

    step: Step | None
    title: str
    format: str | None = None
    bounds: tuple[float, float] = (0, 1)


_HERE = "workflow.evaluation"
ACTIVATIONS, FIT = Step("activations"), Step("fit")
DECODER = Step("evaluate", f"{_HERE}.decoder.effects")
RESAMPLING = Step("evaluate", f"{_HERE}.decoder.resampled_effects")
DROPPING = Step("evaluate", f"{_HERE}.decoder.dropping")
ERASURE = Step("evaluate", f"{_HERE}.erasure.erased_effects")
STABILITY = Step("evaluate", f"{_HERE}.erasure.stability_over_seeds")
# These take longer, so a table that has no use for them does not wait for them.
COMPLETENESS = Step(
    "completeness",
    f"{_HERE}.completeness.with_shapley_values",
    lambda config: {"rows": config.shapley_rows},
)
KEYWORDS = Step(
    "keywords",
    f"{_HERE}.keywords.keywords_and_examples",
    lambda config: config.explanations.dump("patches", "coherence_texts", "questionnaire_texts"),
)
PATCHES = Step(
    "patches", f"{_HERE}.patches.patches", lambda config: {"count": config.explanations.patches}
)
RATIONALES = Step(
    "match_{rationales}", f"{_HERE}.rationales.against_rationales", needs_rationales=True
)
# A job of its own scores the keywords of many runs at once.
COHERENCE = Step("coherence")

_SIGNED, _COUNT, _ANY = (-1, 1), (0, inf), (-inf, inf)
MEASURES = {
    "accuracy": Measure(ACTIVATIONS, "Accuracy", ".1%"),
    # On the real model
    "erased_effect": Measure(ERASURE, "Erased effect", ".3f"),
    "erased_flips": Measure(ERASURE, "Flipped", ".1%"),
    "erased_top_three": Measure(ERASURE, "Erased effect of the top three", ".3f"),
    "largest_cosine": Measure(ERASURE, "Largest cosine", ".2f"),
    "erased_effect_present": Measure(ERASURE, "Effect where present", ".3f"),
    "erased_flips_present": Measure(ERASURE, "Flipped where present", ".1%"),
    # Through the method's decoder (§4.2): ICE and ACE are Eq. 8, and ΔAcc is Eq. 9
    "racc": Measure(DECODER, "RAcc", ".1%"),
    "ice": Measure(DECODER, "ICE"),
    "ace": Measure(DECODER, "ACE", ".3f"),
    "delta_acc": Measure(DECODER, "ΔAcc", ".1%"),
    "ace_off_data": Measure(DECODER, "Share of ACE out of distribution", ".0%"),
    "ace_resampled": Measure(RESAMPLING, "ACE, resampled", ".3f"),
    "delta_acc_resampled": Measure(RESAMPLING, "ΔAcc, resampled", ".1%"),
    "racc_from_dropping": Measure(DROPPING, "RAcc gained by dropping", "+z.1%", _SIGNED),
    "concepts_left": Measure(DECODER, "Concepts left", "d", _COUNT),
    "completeness": Measure(COMPLETENESS, "Completeness", ".3f", _ANY),
    "seconds": Measure(FIT, "Seconds", ",.1f", _COUNT),
    "stability": Measure(STABILITY, "Stability", ".2f"),
    # Against people's rationales; CI is defined in §4.2
    "ci": Measure(RATIONALES, "CI, marked words", ".2f"),
    "ci_other": Measure(RATIONALES, "CI, other words", ".2f"),
    "average_precision": Measure(RATIONALES, "Average precision", ".2f"),
    # What the concepts look like
    "keywords": Measure(KEYWORDS, "Keywords"),
    "patches": Measure(PATCHES, "Patches"),
    "c_uci": Measure(COHERENCE, "c_uci", "z.2f", _ANY),
    "c_npmi": Measure(COHERENCE, "c_npmi", "z.2f", _SIGNED),
    "c_v": Measure(COHERENCE, "c_v", ".2f"),
    "c_w2v": Measure(COHERENCE, "c_w2v", "z.2f", _SIGNED),
    # Paired differences over seeds
    "ace_less_causalconcept": Measure(None, "ACE minus CausalConcept's", "+z.3f", _SIGNED),
    "delta_acc_less_causalconcept": Measure(None, "ΔAcc minus CausalConcept's", "+z.1%", _SIGNED),
    "ace_resampled_less_causalconcept": Measure(
        None, "Resampled ACE minus CausalConcept's", "+z.3f", _SIGNED
    ),
    "top_three_less_control": Measure(None, "Top three minus control's", "+z.3f", _SIGNED),
}
# In the order in which a job calls their functions.
STEPS = list(dict.fromkeys(measure.step for measure in MEASURES.values()))


def measures_of(*steps: Step) -> tuple[str, ...]:
    return tuple(name for name, measure in MEASURES.items() if measure.step in steps)


def titles(names: Iterable[str]) -> list[str]:
    return [MEASURES[name].title for name in names]


def check_measures(names: Iterable[str]) -> None:
    for name in set(names) - MEASURES.keys():
        raise InputError(unknown("measure", name, MEASURES))

"""The one list of measures: how each is shown, and which step computes it.

It names functions instead of importing them, so that the Snakefile and the report need no torch.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf

from workflow.config.fields import Json
from workflow.config.schema import Config


@dataclass(frozen=True)
class Step:
    """A kind of job, whose records are named after it.

    With a `function` of this package, it is a job of the rule `evaluate`. The function is called
    with an `Evaluation` and its `options`, and may read the job's further `inputs`.
    """

    name: str
    function: str | None = None
    inputs: tuple[str, ...] = ()
    options: Callable[[Config], Json] = lambda _: {}

    @property
    def path(self) -> str:
        return f"workflow.evaluation.{self.function}"


@dataclass(frozen=True)
class Measure:
    """Without a `format` it is no single number, and stays out of measures.csv."""

    step: Step | None
    title: str
    format: str | None = None
    bounds: tuple[float, float] = (0, 1)


ACTIVATIONS, FIT = Step("activations"), Step("fit")
DECODER = Step("evaluate", "decoder.effects")
DROPPING = Step("evaluate", "decoder.dropping")
ERASURE = Step("evaluate", "erasure.erased_effects")
STABILITY = Step("evaluate", "erasure.stability_over_seeds")
TRUTH = Step("evaluate", "ground_truth.against_factors", ("truth",))
EDITS = Step("evaluate", "edits.against_edits", ("edited",))
# These take longer, so a table that has no use for them does not wait for them.
COMPLETENESS = Step(
    "completeness",
    "completeness.with_shapley_values",
    (),
    lambda config: {"rows": config.shapley_rows},
)
KEYWORDS = Step(
    "keywords",
    "keywords.keywords_and_examples",
    options=lambda config: config.explanations.dump(
        "patches", "coherence_texts", "questionnaire_texts"
    ),
)
PATCHES = Step(
    "patches", "patches.patches", (), lambda config: {"count": config.explanations.patches}
)
RATIONALES = Step("match_{study}", "rationales.against_rationales", ("study",))
SHORT_REVIEWS = Step(
    "short",
    "rationales.on_short_reviews",
    ("study",),
    lambda config: {"count": config.socrat.words.texts},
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
    "ace_off_data": Measure(DECODER, "Share of ACE off the data", ".0%"),
    "racc_from_dropping": Measure(DROPPING, "RAcc gained by dropping", "+z.1%", _SIGNED),
    "concepts_left": Measure(DECODER, "Concepts left", "d", _COUNT),
    "completeness": Measure(COMPLETENESS, "Completeness", ".3f", _ANY),
    "seconds": Measure(FIT, "Seconds", ",.1f", _COUNT),
    # Against known factors
    "causal_found": Measure(TRUTH, "Causal found", "d", _COUNT),
    "correlated_reported": Measure(TRUTH, "Correlated reported", "d", _COUNT),
    "f1": Measure(TRUTH, "F1", ".2f"),
    "rank_correlation": Measure(TRUTH, "Rank correlation", "z.2f", _SIGNED),
    "misranked": Measure(TRUTH, "Misranked", "d", _COUNT),
    "f1_by_ice": Measure(TRUTH, "F1 by ICE", ".2f"),
    "rank_correlation_by_ice": Measure(TRUTH, "Rank correlation by ICE", "z.2f", _SIGNED),
    "correlated_reported_by_ice": Measure(TRUTH, "Correlated reported by ICE", "d", _COUNT),
    "shortcut_found": Measure(TRUTH, "Shortcut found", ".0%"),
    "shortcut_on_top": Measure(TRUTH, "In top 3, decoy not", ".0%"),
    "decoy_on_top": Measure(TRUTH, "Decoy in top 3", ".0%"),
    "accuracy_won_back": Measure(TRUTH, "Accuracy won back", "z.1%", _SIGNED),
    "shortcut_rank": Measure(TRUTH, "Rank of the shortcut", "d", _COUNT),
    "stability": Measure(STABILITY, "Stability", ".2f"),
    # Against people's edits and rationales; CI is defined in §4.2
    "edit_r2": Measure(EDITS, "R² of the change", "z.2f", (-inf, 1)),
    "edit_precision": Measure(EDITS, "Average precision", ".2f"),
    "edit_chance": Measure(EDITS, "Chance", ".2f"),
    "ci": Measure(RATIONALES, "CI, marked words", ".2f"),
    "ci_other": Measure(RATIONALES, "CI, other words", ".2f"),
    "average_precision": Measure(RATIONALES, "Average precision", ".2f"),
    "precisions": Measure(SHORT_REVIEWS, "Average precision on each short review"),
    # What the concepts look like
    "keywords": Measure(KEYWORDS, "Keywords"),
    "patches": Measure(PATCHES, "Patches"),
    "c_uci": Measure(COHERENCE, "c_uci", "z.2f", _ANY),
    "c_npmi": Measure(COHERENCE, "c_npmi", "z.2f", _SIGNED),
    "c_v": Measure(COHERENCE, "c_v", ".2f"),
    "c_w2v": Measure(COHERENCE, "c_w2v", "z.2f", _SIGNED),
    # Worked out from those above, in workflow/evidence/summaries.py
    "ace_less_causalconcept": Measure(None, "ACE minus CausalConcept's", "+z.3f", _SIGNED),
    "delta_acc_less_causalconcept": Measure(None, "ΔAcc minus CausalConcept's", "+z.1%", _SIGNED),
    "top_three_less_control": Measure(None, "Top three minus control's", "+z.3f", _SIGNED),
    "f1_shapes": Measure(None, "Shapes", ".2f"),
    "f1_planted": Measure(None, "Planted text", ".2f"),
    "f1_shortcut": Measure(None, "Shortcut", ".2f"),
    "f1_less_default": Measure(None, "F1 minus the default's", "+z.2f", _SIGNED),
}


def measures_of(*steps: Step) -> tuple[str, ...]:
    return tuple(name for name, measure in MEASURES.items() if measure.step in steps)


def titles(names: Iterable[str]) -> list[str]:
    return [MEASURES[name].title for name in names]

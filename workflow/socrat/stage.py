"""The stage `socrat`: experiments on black boxes, and both papers' methods on the same reviews."""

from collections.abc import Iterator

from workflow.concepts.plan import Experiment, StageRuns
from workflow.evaluation.measures import Step
from workflow.socrat.config import SocratConfig
from workflow.socrat.plan import WORD_BASELINES, downloads, jobs_of
from workflow.stages import PageSection, Reads, Stage, cost_table, figure, table

_SHORT_REVIEWS = Experiment(
    "short_reviews",
    lambda catalogue: catalogue.grid(catalogue.sentiment_bert, catalogue.config.methods),
    rationales="human",
)
_PRECISIONS = Step(
    "short",
    "workflow.socrat.reviews.of_concepts",
    lambda config: {"count": config.socrat.words.texts},
    needs_rationales=True,
)


def _jobs(*prefixes: str) -> Reads:
    return lambda stage: jobs_of(stage.catalogue).records(*prefixes)


def _word_baselines(stage: StageRuns) -> Iterator[str]:
    jobs = jobs_of(stage.catalogue)
    if stage.runs[_SHORT_REVIEWS.name] and "masked_lm" in jobs.models:
        yield from (f"words-{method}" for method in WORD_BASELINES)
        yield from jobs.model_records("masked_lm")


_G2P, _TRANSLATION = _jobs("align-speller"), _jobs("align-translator", "align-t5_translator")
_BIAS, _SAMPLES, _EXAMPLES = _jobs("bias-"), _jobs("samples-"), _jobs("examples-")
_OUTPUTS = (
    figure("socrat.figures.socrat_curves", _G2P),
    table("socrat.alignment_tables.socrat_g2p", _G2P, folded=True),
    figure("socrat.figures.socrat_word", _EXAMPLES),
    figure("socrat.figures.socrat_translation", _EXAMPLES),
    table("socrat.alignment_tables.socrat_hansards", _TRANSLATION),
    figure("socrat.figures.socrat_dialogue", _EXAMPLES),
    table("socrat.case_tables.socrat_bias", _BIAS, _SAMPLES),
    figure("socrat.figures.socrat_register", _EXAMPLES),
    table("socrat.case_tables.socrat_gender", _jobs("gender-"), folded=True),
    table("socrat.alignment_tables.socrat_perturbers", _TRANSLATION, _BIAS, _SAMPLES),
    table(
        "socrat.alignment_tables.table4_baselines",
        _SHORT_REVIEWS.reads(_PRECISIONS),
        _word_baselines,
    ),
    table("socrat.case_tables.socrat_sampling", _jobs("sampling-"), folded=True, needs="sampling-"),
    table("socrat.case_tables.socrat_samples", _SAMPLES, folded=True),
    table("socrat.case_tables.socrat_examples", _EXAMPLES, folded=True),
    table("socrat.case_tables.socrat_models", folded=True),
    cost_table("socrat_cost"),
)
_INTRODUCTION = (
    "SOCRAT perturbs a model's input and sees which output tokens go. It gives each pair of an "
    "input and an output token a weight, and cuts that graph into chunks."
)
SOCRAT = Stage(
    "socrat",
    SocratConfig,
    "workflow.socrat.results.SocratResults",
    (PageSection("socrat", "SOCRAT: explaining black boxes", _OUTPUTS, _INTRODUCTION),),
    keys=("socrat",),
    experiments=(_SHORT_REVIEWS,),
    targets={"socrat_report": [output.name for output in _OUTPUTS]},
    describe=lambda catalogue: {"missing": jobs_of(catalogue).missing},
    downloads=downloads,
)

"""The paper's claims, each as one number that must exceed its threshold in the config.

A claim is a function of a look-up, so the same code gives the paper's figure and ours.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from workflow.concepts.catalogue import confounded_name
from workflow.evaluation.measures import MEASURES
from workflow.paper.config import PaperConfig
from workflow.paper.experiments import PAPER_BASELINES, PAPER_TEXT_MODELS, RANDOM

# Takes an experiment, a measure and the values that pick out its runs.
Lookup = Callable[..., Any]
OVERALL = "overall"  # as an experiment, the mean over the cells of Table 1
COLLAPSE_FROM = 50
NEAR_CLASS_COUNT = 1


@dataclass(frozen=True)
class Claim:
    kind: str  # its key under evidence.thresholds
    text: str
    statistic: str
    compute: Callable[[Lookup], Any] | None  # None for the one that the leaderboard judges
    by_construction: str = ""  # why any method would pass, if that is so
    predicts_failure: bool = False  # so a failed fit is evidence for it

    def reads(self) -> list[tuple[str, str, dict[str, Any]]]:
        """Return the experiment, measure and runs of each value that it looks up."""
        asked = []

        def note(experiment: str, measure: str, zero_if_failed: bool = False, **wanted: Any) -> int:
            asked.append((experiment, measure, wanted))
            return 1

        if self.compute:
            self.compute(note)
        return asked


def _best(values: Iterable[Any]) -> Any:
    """A competitor that failed, or that the paper has no figure for, is left out."""
    return reduce(np.fmax, values, np.nan)


def _mean(values: Iterable[Any]) -> Any:
    listed = list(values)
    return sum(listed) / len(listed) if listed else np.nan


def _lead(get: Lookup, experiment: str, measure: str, rivals: Iterable[str], **where: Any) -> Any:
    value = partial(get, experiment, measure, **where)
    return value(method="causalconcept") - _best(value(method=rival) for rival in rivals)


def _judged_by(config: PaperConfig, measure: str, models: Iterable[str]) -> tuple[str, str]:
    """Return the measure that judges a claim about these models, and its name in a sentence."""
    title = MEASURES[measure].title
    if set(models) & set(config.evidence.resampled_models):
        return f"{measure}_resampled", f"resampled {title}"
    return measure, title


def claims(config: PaperConfig) -> list[Claim]:
    return [
        *_of_tables(config),
        *_of_losses(config),
        *_of_sweeps(config),
        *_of_causality(config),
    ]


def _of_tables(config: PaperConfig) -> Iterator[Claim]:
    texts = (config.sentiment_data, config.topic_data)
    cells: list[dict[str, Any]] = [
        {"dataset": dataset, "model": model} for dataset in texts for model in PAPER_TEXT_MODELS
    ]
    for measure, name in (("ace", "ACE"), ("delta_acc", "ΔAcc")):
        for cell in cells:
            where = (
                f"{config.model_label(cell['model'])} on {config.dataset_label(cell['dataset'])}"
            )
            judged, shown = _judged_by(config, measure, [cell["model"]])
            yield Claim(
                f"best_{measure}",
                f"CausalConcept has the best {name} for {where}",
                f"its {shown} minus the best of the paper's four baselines",
                partial(_lead, experiment="main", measure=judged, rivals=PAPER_BASELINES, **cell),
            )

    # In ACE, the paper's own table does not show this.
    gain, shown = _judged_by(config, "delta_acc", PAPER_TEXT_MODELS)

    def lead(get: Lookup, *models: str) -> Any:
        chosen = (cell for cell in cells if cell["model"] in models)
        return _mean(_lead(get, "main", gain, PAPER_BASELINES, **cell) for cell in chosen)

    yield Claim(
        "pretrained_gain_most",
        "Pretrained models gain most",
        f"the mean lead in {shown} for BERT and T5 minus that for the Transformer",
        lambda get: lead(get, "bert", "t5") - lead(get, "transformer"),
    )
    yield Claim(
        "dropping_never_hurts",
        "Dropping unused concepts never hurts RAcc",
        "CausalConcept's RAcc after dropping minus before, in the worst cell of Table 1",
        lambda get: reduce(
            np.minimum,
            (get("main", "racc_from_dropping", method="causalconcept", **cell) for cell in cells),
        ),
        by_construction="Only concepts with next to no effect on the output are dropped, so "
        "dropping them leaves RAcc as it is.",
    )
    low, high = min(config.p_cor), max(config.p_cor)

    def shapes_lead(get: Lookup, p_cor: float) -> Any:
        return _lead(
            get, "shapes", "ace", ["conceptshap"], dataset=confounded_name("shapes", p_cor)
        )

    yield Claim(
        "lead_grows_with_p_cor",
        "The lead over ConceptSHAP grows with confounding",
        f"the lead in ACE at p_cor {high} minus that at {low}",
        lambda get: shapes_lead(get, high) - shapes_lead(get, low) if high > low else np.nan,
    )


def _of_losses(config: PaperConfig) -> Iterator[Claim]:
    for name, ablation in config.ablations.items():
        # The paper defends the prediction loss by faithfulness, and the others by effect.
        by_racc = ablation.options.dump().get("prediction") == 0
        measure, shown = ("racc", "RAcc") if by_racc else ("ace", "ACE")
        yield Claim(
            "loss_is_needed",
            f"The {ablation.label.removeprefix('No ')} is needed",
            f"{shown} with it minus {shown} without; a failed fit counts as 0",
            partial(
                _lead, experiment="ablation", measure=measure, rivals=[name], zero_if_failed=True
            ),
        )
    yield Claim(
        "random_masking_is_best",
        "Random masking beats the other two",
        "its ACE minus the better of the others'",
        lambda get: _lead(get, "masking", "ace", config.evidence.maskings),
    )


def _of_sweeps(config: PaperConfig) -> Iterator[Claim]:
    layers, last = sorted(config.layers), config.last_layer
    half, model = len(layers) // 2, config.model_label(config.layer_model)

    def by_layer(get: Lookup, measure: str, chosen: Iterable[int]) -> Any:
        return _mean(
            get("layers", measure, method="causalconcept", layer=layer) for layer in chosen
        )

    yield Claim(
        "middle_layers_have_more_effect",
        "Middle layers have more effect than the last",
        f"their mean ACE minus that of layer {last}, for {model}",
        lambda get: (
            by_layer(get, "ace", [layer for layer in layers if layer < last])
            - by_layer(get, "ace", [last])
        ),
    )
    yield Claim(
        "later_layers_are_more_coherent",
        "Later layers are more coherent",
        f"the mean c_npmi of the later half of {model}'s layers minus that of the earlier half; "
        "the interval is over seeds alone",
        lambda get: by_layer(get, "c_npmi", layers[half:]) - by_layer(get, "c_npmi", layers[:half]),
    )
    counts, usual = sorted(config.concept_counts), config.n_concepts
    classes = len(config.datasets[config.topic_data].labels)
    near = [count for count in counts if abs(count - classes) <= NEAR_CLASS_COUNT]
    far = [count for count in counts if count not in near]
    many = [count for count in counts if count >= COLLAPSE_FROM]

    def by_count(get: Lookup, measure: str, chosen: Iterable[int]) -> Any:
        value = partial(get, "concept_count", measure, zero_if_failed=True, method="causalconcept")
        return _best(value(n_concepts=count) for count in chosen)

    fewest = bool(near and far) and max(near) < min(far)
    yield Claim(
        "best_count_is_near_the_classes",
        "The best number of concepts is near the number of classes",
        f"the best ACE at {_either(near)} concepts minus the best at {_either(far)}",
        lambda get: by_count(get, "ace", near) - by_count(get, "ace", far),
        by_construction="ACE is a mean over concepts, so it falls with their number whatever "
        "was learned, and the counts near the number of classes are the smallest that were tried."
        if fewest
        else "",
    )
    yield Claim(
        "many_concepts_collapse",
        f"Learning collapses at {COLLAPSE_FROM} concepts and more",
        f"RAcc at {usual} concepts minus the best at {_either(many)}; a failed fit counts as 0",
        lambda get: by_count(get, "racc", [usual]) - by_count(get, "racc", many),
        predicts_failure=True,
    )


def _of_causality(config: PaperConfig) -> Iterator[Claim]:
    yield Claim(
        "twice_the_ci",
        "Words that people marked get twice ConceptSHAP's CI",
        "CausalConcept's CI on them divided by ConceptSHAP's, where the claim needs "
        f"{config.evidence.thresholds.twice_the_ci}; up to {config.evidence.word_texts or 'all'} "
        "reviews stand in for the paper's news texts, whose marks were never released",
        # A resample that reaches 0 must count as a large ratio, not as a negative one.
        lambda get: (
            get("human", "ci", method="causalconcept")
            / np.maximum(get("human", "ci", method="conceptshap"), 0.001)
        ),
    )
    yield Claim(
        "causal_from_correlated",
        "CausalConcept tells causal factors from correlated ones",
        "its causal score on the leaderboard minus the better of ConceptSHAP's and the "
        "variance-matched control's, paired by task and seed",
        compute=None,
    )
    measure, shown = _judged_by(config, "ace", config.table1_models)
    yield Claim(
        "ace_beats_random",
        "(Implied) Its ACE comes from the directions that it learns",
        f"its mean {shown} in Table 1 minus that of the better frozen random control",
        lambda get: _lead(get, OVERALL, measure, RANDOM),
    )


def _either(counts: list[int]) -> str:
    return " or ".join(map(str, counts)) or "(none was run)"

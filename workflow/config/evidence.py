"""The config of the stage `evidence`. docs/benchmark.md describes its keys."""

from typing import Literal

from workflow.config.datasets import Edits, Planted, Shortcut
from workflow.config.fields import (
    Count,
    Distinct,
    Name,
    Probability,
    Resamples,
    Section,
    TwoOrMore,
)
from workflow.config.methods import Budget, Method, Variant


class Thresholds(Section):
    best_ace: float
    best_delta_acc: float
    pretrained_gain_most: float
    dropping_never_hurts: float
    lead_grows_with_p_cor: float
    loss_is_needed: float
    random_masking_is_best: float
    middle_layers_have_more_effect: float
    later_layers_are_more_coherent: float
    best_count_is_near_the_classes: float
    many_concepts_collapse: float
    twice_the_ci: float
    causal_from_correlated: float
    ace_beats_random: float
    shortcut_followed: Probability


class Evidence(Section):
    seeds: TwoOrMore
    other_seeds: TwoOrMore
    resamples: Resamples
    extra_p_cor: Distinct[Probability]
    default_method: str
    methods: dict[Name, Method]
    side_methods: dict[Name, Method]
    maskings: dict[Name, Variant]
    encoder_layer: Count
    encoder_budget: Budget
    effect_rows: dict[Literal["t5", "layers", "planted", "shortcut"], Count | None]
    word_texts: Count | None
    planted: Planted
    shortcut: Shortcut
    edits: dict[Name, Edits | None]
    thresholds: Thresholds

"""The paper's experiments over seeds and beside the controls, and effects on the real model."""

from workflow.report.evidence_results import INTERVALS, Evidence
from workflow.report.table import Table

_PAIRED = ("racc", "ace", "delta_acc", "ace_less_causalconcept", "delta_acc_less_causalconcept")
_SPREAD = f"{INTERVALS} over test rows and seeds; differences are paired."
_CELL = ("dataset", "model", "method")


def seeds_table1(evidence: Evidence) -> Table:
    caption = "Every method and control in each cell, measured through its decoder. "
    caption += evidence.effect_rows("t5") + _SPREAD
    groups = evidence.groups("main")
    return evidence.table("Table 1 over seeds", caption, groups, _CELL, _PAIRED)


def seeds_table3(evidence: Evidence) -> Table:
    caption = f"CausalConcept without each loss, and with other masking, for {evidence.topic_bert}."
    groups = evidence.groups("ablation")
    shown = {group["method"] for group in groups}
    groups += [group for group in evidence.groups("masking") if group["method"] not in shown]
    return evidence.table("Table 3 over seeds", f"{caption} {_SPREAD}", groups, ["method"], _PAIRED)


def seeds_table4(evidence: Evidence) -> Table:
    limit, reason = evidence.config.evidence.word_texts, evidence.plan["no_rationales"]
    caption = f"CI against the marked words of up to {limit or 'all'} of Table 4's texts. {_SPREAD}"
    if reason:
        caption = f"Not measured, because {reason}."
    groups = [] if reason else evidence.groups("human")
    measures = ("ci", "ci_other", "average_precision")
    return evidence.table("Table 4 over seeds", caption, groups, ["method"], measures)


def seeds_table5(evidence: Evidence) -> Table:
    caption = f"Every method and control on the shapes, measured through its decoder. {_SPREAD}"
    groups = evidence.groups("shapes")
    return evidence.table("Table 5 over seeds", caption, groups, ("dataset", "method"), _PAIRED)


def seeds_layers(evidence: Evidence) -> Table:
    caption = f"The layer plot's fits and a control, for {evidence.topic_bert}. "
    caption += evidence.effect_rows("layers") + _SPREAD
    measures = ("racc", "ace", "delta_acc", "erased_effect", "largest_cosine", "c_npmi")
    groups = evidence.groups("layers")
    return evidence.table("Layers over seeds", caption, groups, ("layer", "method"), measures)


def seeds_concept_count(evidence: Evidence) -> Table:
    caption = (
        f"The concept-count plot's fits and the controls, for {evidence.topic_bert}. ACE is a mean "
        f"over concepts, so it falls with their number for the controls too. {_SPREAD}"
    )
    measures = ("concepts_left", "racc", "ace", "delta_acc", "erased_effect", "largest_cosine")
    groups, keys = evidence.groups("concept_count"), ("n_concepts", "method")
    return evidence.table("Concept counts over seeds", caption, groups, keys, measures)


def released_pca(evidence: Evidence) -> Table:
    cells = ({key: group[key] for key in _CELL} for group in evidence.groups("released_pca"))
    papers = [value for cell in cells for value in evidence.paper.all(1, "ace", **cell)]
    beside = f"The paper's ACE for PCA is at most {max(papers):.3f}. " if papers else ""
    caption = (
        "PCA with a component removed, and with the released code's ablation, which resets one "
        "feature of the reconstruction to its mean. "
        f"{beside}{evidence.effect_rows('t5')}{_SPREAD}"
    )
    groups, measures = evidence.groups("released_pca"), ("racc", "ace", "delta_acc")
    return evidence.table("PCA's ablation", caption, groups, _CELL, measures)


def erasure(evidence: Evidence) -> Table:
    caption = (
        "What the real model does when a concept's direction is erased, as a mean over concepts: "
        "the change in probability and the share of flipped predictions, on test rows and on "
        "those where the concept is present. The control is the variance-matched one. A largest "
        "cosine near 1 means that concepts repeat one direction, which inflates the effect. "
        "Stability is how well one seed's directions match another's. "
        f"{evidence.effect_rows('t5', 'planted', 'shortcut')}{_SPREAD}"
    )
    measures = (
        "erased_effect",
        "erased_flips",
        "erased_effect_present",
        "erased_flips_present",
        "top_three_less_control",
        "largest_cosine",
        "stability",
    )
    groups = evidence.groups("main", "shapes", "planted", "shortcut")
    return evidence.table("Effects on the real model", caption, groups, _CELL, measures)

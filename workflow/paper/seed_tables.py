"""The paper's experiments over seeds and beside the controls, and effects on the real model."""

from collections.abc import Sequence
from dataclasses import replace

from workflow.paper.results import FAILURES, EvidenceResults
from workflow.report.measures import Measures
from workflow.report.table import Number, Table

INTERVALS = "Square brackets hold 95% intervals"
_PAIRED = ("racc", "ace", "delta_acc", "ace_less_causalconcept", "delta_acc_less_causalconcept")
_CELL = ("dataset", "model", "method")


def seeds_table1(evidence: EvidenceResults) -> Table:
    caption = "Every method and control in each cell, measured through its decoder."
    rows = evidence.measures.where(experiment="main")
    return _table(evidence, "Table 1 over seeds", caption, rows, _CELL, _PAIRED)


def seeds_table3(evidence: EvidenceResults) -> Table:
    caption = f"CausalConcept without each loss, and with other masking, for {evidence.topic_bert}."
    rows = evidence.measures.where(experiment="ablation")
    rows += evidence.measures.where(
        experiment="masking", method=[*evidence.config.evidence.maskings]
    )
    return _table(evidence, "Table 3 over seeds", caption, rows, ["method"], _PAIRED)


def seeds_table4(evidence: EvidenceResults) -> Table:
    limit, reason = evidence.config.evidence.word_texts, evidence.plan["no_rationales"]
    caption = f"CI against the marked words of up to {limit or 'all'} of Table 4's texts."
    if reason:
        caption = evidence.caption(f"Not measured, because {reason}.")
        return Table("Table 4 over seeds", caption, ["Method"], [])
    rows = evidence.measures.where(experiment="human_seeds")
    measures = ("ci", "ci_other", "average_precision")
    return _table(evidence, "Table 4 over seeds", caption, rows, ["method"], measures)


def seeds_table5(evidence: EvidenceResults) -> Table:
    caption = "Every method and control on the shapes, measured through its decoder."
    rows = evidence.measures.where(experiment="shapes")
    return _table(evidence, "Table 5 over seeds", caption, rows, ("dataset", "method"), _PAIRED)


def seeds_layers(evidence: EvidenceResults) -> Table:
    caption = f"The layer plot's fits and a control, for {evidence.topic_bert}."
    measures = ("racc", "ace", "delta_acc", "erased_effect", "largest_cosine", "c_npmi")
    rows = evidence.measures.where(experiment="layers")
    return _table(evidence, "Layers over seeds", caption, rows, ("layer", "method"), measures)


def seeds_concept_count(evidence: EvidenceResults) -> Table:
    caption = (
        f"The concept-count plot's fits and the controls, for {evidence.topic_bert}. ACE is a mean "
        "over concepts, so it falls with their number for the controls too."
    )
    measures = ("concepts_left", "racc", "ace", "delta_acc", "erased_effect", "largest_cosine")
    rows, keys = evidence.measures.where(experiment="concept_count"), ("n_concepts", "method")
    return _table(evidence, "Concept counts over seeds", caption, rows, keys, measures)


def released_pca(evidence: EvidenceResults) -> Table:
    rows = evidence.measures.where(experiment="released_pca")
    cells = ({key: group.key(key) for key in _CELL} for group in rows.groups(*_CELL))
    papers = [value for cell in cells for value in evidence.paper.all(1, "ace", **cell)]
    caption = (
        "PCA with a component removed, and with the released code's ablation, which resets one "
        "feature of the reconstruction to its mean."
    )
    caption += f" The paper's ACE for PCA is at most {max(papers):.3f}." if papers else ""
    return _table(evidence, "PCA's ablation", caption, rows, _CELL, ("racc", "ace", "delta_acc"))


def erasure(evidence: EvidenceResults) -> Table:
    caption = (
        "What the real model does when a concept's direction is erased, as a mean over concepts: "
        "the change in probability and the share of flipped predictions, on test rows and on "
        "those where the concept is present. The control is the variance-matched one. A largest "
        "cosine near 1 means that concepts repeat one direction, which inflates the effect. "
        "Stability is how well one seed's directions match another's."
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
    rows = evidence.measures.where(experiment=["main", "shapes"])
    return _table(evidence, "Effects on the real model", caption, rows, _CELL, measures)


def _table(
    evidence: EvidenceResults,
    title: str,
    caption: str,
    rows: Measures,
    keys: Sequence[str],
    measures: Sequence[str],
) -> Table:
    """Add any limit on the test rows to the caption, and a column for the seeds."""
    for limited in rows.where(measure="effect_rows").groups("model"):
        model = evidence.name("model", limited.key("model"))
        caption += f" Effects on {model} are measured on {limited.key('value')} test rows."
    caption += f" {INTERVALS} over test rows and seeds; differences are paired."
    table = evidence.table(title, caption, rows, keys, measures)
    seeds = map(_seeds, rows.groups(*keys))
    with_seeds = [[*row, count] for row, count in zip(table.rows, seeds, strict=True)]
    return replace(table, header=[*table.header, "Seeds"], rows=with_seeds)


def _seeds(group: Measures) -> Number:
    runs = list(group.groups("seed"))
    notes = [
        f"{what} failed in {len(reasons)} of {len(runs)}: {reasons[0]}"
        for measure, what in zip(FAILURES, ("the fit", "the decoder"), strict=True)
        if (reasons := group.notes(measure))
    ]
    failed = sum(bool(run.notes(*FAILURES)) for run in runs)
    return Number("; ".join(notes) or len(runs), "d", label=f"{failed} of {len(runs)} failed")

"""The paper's experiments over seeds and beside the controls, and effects on the real model."""

from collections.abc import Sequence
from dataclasses import replace

from workflow.evaluation.measures import titles
from workflow.paper.results import FAILURES, EvidenceResults
from workflow.report.measures import Measures
from workflow.report.table import Cell, Number, Table

INTERVALS = "Square brackets hold 95% intervals"
_PAIRED = ("racc", "ace", "delta_acc", "ace_less_causalconcept", "delta_acc_less_causalconcept")
_CELL = ("dataset", "model", "method")


def seeds_table1(evidence: EvidenceResults) -> Table:
    caption = "Every method and control in each cell, measured through its decoder."
    rows = evidence.measures.where(experiment="main")
    resampled = ("ace_resampled", "delta_acc_resampled", "ace_resampled_less_causalconcept")
    measures = evidence.measured("main", (*_PAIRED, *resampled))
    return _table(evidence, "Table 1 over seeds", caption, rows, _CELL, measures)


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
    caption = f"The layer plot's fits and a control, for {evidence.layer_classifier}."
    measures = ("racc", "ace", "delta_acc", "erased_effect", "largest_cosine", "c_npmi")
    rows = evidence.measures.where(experiment="layers")
    return _table(evidence, "Layers over seeds", caption, rows, ("layer", "method"), measures)


def layer_steps(evidence: EvidenceResults) -> Table:
    factor, measures = evidence.config.evidence.longer_layer_fits, ("racc", "ace", "erased_effect")
    rows: list[list[Cell]] = []
    for longer in evidence.measures.where(experiment="layer_steps").groups("layer"):
        layer = longer.key("layer")
        usual = evidence.measures.where(experiment="layers", method="causalconcept", layer=layer)
        for steps, group in (("The plot's", usual), (f"{factor} times as many", longer)):
            cells = (evidence.cell(group, measure) for measure in measures)
            rows.append([str(layer), steps, *cells, _seeds(group)])
    caption = (
        f"CausalConcept with more steps than the layer plot has, for {evidence.layer_classifier}. "
        f"{INTERVALS} over test rows and seeds."
    )
    header = ["Layer", "Steps", *titles(measures), "Seeds"]
    return Table("Layers with more steps", evidence.caption(caption), header, rows, grouped=1)


def known_concepts(evidence: EvidenceResults) -> Table:
    rows: list[list[Cell]] = []
    for name in (evidence.config.sentiment_data, evidence.config.topic_data):
        found = evidence.values(f"known_concepts-{name}")
        shares = (found[key] for key in ("own", "other", "random", "told_apart"))
        cells = (Number(value, ".0%", interval=(low, high)) for value, low, high in shares)
        first = Number(found["first_component"], ".0%")
        rows.append([evidence.name("dataset", name), *cells, first])
    caption = (
        f"Whether Table 4's relevance rule follows its concept, for BERT. Each of {found['pairs']} "
        f"inputs joins the last {found['words']} words of two test texts of different classes. "
        "The first three figures are the first text's share of the word scores, for the mean "
        "direction of its own class, for that of the other text's class, and for a random "
        "direction. A rule that ignored its concept would give the same share for all, and tell no "
        "input apart. The last column is the share of the activations' variance that lies along "
        f"one direction. {INTERVALS} over the inputs."
    )
    header = [
        "Data set",
        "Own class",
        "Other class",
        "Random",
        "Own above other",
        "First component",
    ]
    return Table("Concepts with known words", evidence.caption(caption), header, rows)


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
    return _erasure(evidence, "Effects on the real model", "main")


def erasure_shapes(evidence: EvidenceResults) -> Table:
    return _erasure(evidence, "Effects on the real CNN", "shapes")


def _erasure(evidence: EvidenceResults, title: str, experiment: str) -> Table:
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
    rows = evidence.measures.where(experiment=experiment)
    return _table(evidence, title, caption, rows, _CELL, measures)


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

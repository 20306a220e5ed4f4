"""The methods against known factors, a planted shortcut and people's edits."""

import numpy as np

from workflow.evaluation.measures import titles
from workflow.experiments.catalogue import SHORTCUT
from workflow.experiments.evidence import GROUND_TRUTH
from workflow.report.evidence_results import INTERVALS, Evidence, estimate
from workflow.report.table import Cell, Number, Table

SHORTCUT_KEYWORDS = 5


def mean_f1(evidence: Evidence) -> Table:
    parts = [f"f1_{name}" for name in evidence.summaries["ground_truth"]]
    measures = ["f1", "f1_less_default", "f1_by_ice", *parts]
    measures += ["rank_correlation", "rank_correlation_by_ice"]
    rows: list[list[Cell]] = [
        [evidence.config.method_label(method), *(estimate(found, name) for name in measures)]
        for method, found in by_mean_f1(evidence)
    ]
    caption = (
        "The F1 of causal factors found, as a mean over the kinds of ground truth and then for "
        "each, and the rank correlation of claimed with true effects. A concept's claimed effect "
        "is its erased effect, or where a heading says so its ICE. The default is "
        f"{evidence.default_label}. {_unlearned(evidence)}{INTERVALS} over seeds."
    )
    header = ["Method", *titles(measures)]
    return Table("Mean F1", evidence.caption(caption), header, rows)


def by_mean_f1(evidence: Evidence) -> list[tuple[str, dict[str, list[float]]]]:
    return sorted(evidence.summaries["methods"].items(), key=lambda item: -item[1]["f1"][0])


def ground_truth(evidence: Evidence) -> Table:
    caption = (
        "Causal factors that a method found and reported as causal, and other factors that it "
        "reported as causal. All methods of a data set are fitted at the same layer. A fit that "
        f"failed has found nothing. {evidence.effect_rows('planted', 'shortcut')}{INTERVALS} "
        "over seeds."
    )
    measures = (
        "causal_found",
        "correlated_reported",
        "f1",
        "rank_correlation",
        "correlated_reported_by_ice",
        "f1_by_ice",
        "rank_correlation_by_ice",
    )
    groups = evidence.groups(*evidence.summaries["ground_truth"])
    return evidence.table("Ground truth", caption, groups, ("dataset", "method"), measures)


def factors(evidence: Evidence) -> Table:
    rows: list[list[Cell]] = []
    for dataset in dict.fromkeys(group["dataset"] for group in evidence.groups(*GROUND_TRUTH)):
        truth = evidence.values(f"truth-{dataset}")
        listed = np.array([f"{name} {effect:.3f}" for name, effect in truth["effects"].items()])
        causal = np.isin(list(truth["effects"]), truth["causal"])
        cells = [", ".join(listed[causal]), ", ".join(listed[~causal])]
        rows.append(
            [evidence.config.dataset_label(dataset), Number(truth["accuracy"], ".1%"), *cells]
        )
    caption = (
        "Each factor's true effect: the mean change in the classifier's probabilities when the "
        "test inputs are made again without it. A causal one has a tenth of the largest or more."
    )
    header = ["Data set", "Accuracy", "Causal factors", "Other factors"]
    return Table("True effects", evidence.caption(caption), header, rows)


def shortcut(evidence: Evidence) -> Table:
    rows: list[list[Cell]] = []
    for group in evidence.groups("shortcut") if evidence.shortcut_learned else ():
        runs = evidence.runs_of(group)
        ranks = [f"{run['shortcut_rank']:.0f}" if "shortcut_rank" in run else "–" for run in runs]
        counts = [
            f"{sum(run.get(name, 0) for run in runs):.0f} of {len(runs)}"
            for name in ("shortcut_on_top", "decoy_on_top")
        ]
        concept = str(runs[0].get("factors", {}).get("shortcut"))
        words = list(runs[0].get("keywords", {}).get(concept, {}))[:SHORTCUT_KEYWORDS]
        won_back = estimate(group["measures"], "accuracy_won_back")
        name, seeds = evidence.config.method_label(group["method"]), evidence.seeds(group)
        rows.append([name, " ".join(ranks), *counts, won_back, ", ".join(words), seeds])
    planted, truth = evidence.plan["datasets"][SHORTCUT], evidence.values(f"truth-{SHORTCUT}")
    caption = (
        f"In {planted['share']:.0%} of the {evidence.topic_label} texts, the word "
        f"“{planted['word']}” sets the label to {planted['target']}. As many have the decoy "
        f"“{planted['decoy']}”. The small encoder follows the shortcut on {truth['followed']:.1%} "
        f"of the {truth['misleading_rows']} test texts where it misleads. {_unlearned(evidence)}"
        "Concepts are ranked by erased effect; a dash means that no concept matches the shortcut, "
        "and then no accuracy is won back. Keywords are those of the first seed's matching "
        f"concept. {evidence.effect_rows('shortcut')}{INTERVALS} over test rows and seeds."
    )
    header = ["Method", "Rank in each seed", "In top 3, decoy not", "Decoy in top 3"]
    header += ["Accuracy won back", "Keywords", "Seeds"]
    return Table("A shortcut in real text", evidence.caption(caption), header, rows)


def edits(evidence: Evidence) -> Table:
    sources = {dataset["source"] for dataset in evidence.plan["datasets"].values()}
    label = evidence.config.dataset_label
    authors = {
        "cebab": "CEBaB's edits are by crowd workers (Abraham et al., 2022). ",
        "imdb_counterfactual": "The IMDB edits are by crowd workers (Kaushik et al., 2020). ",
        "planted_edits": "The planted edits are generated; no person made them. ",
    }
    caption = (
        "R² is how much of the change in the small encoder's output a linear map predicts from the "
        "change in concept scores, on reviews that the map has not seen. It is below 0 where "
        "the map does worse than the mean change. Average precision is that "
        "of CI for the words that were edited. "
        + "".join(text for source, text in authors.items() if source in sources)
        + "".join(
            f"{label(name)} was left out, because {reason}. "
            for name, reason in evidence.plan["missing_edits"].items()
        )
        + "".join(
            f"The encoder's validation accuracy on {label(name)} is {accuracy:.1%}. "
            for name in dict.fromkeys(group["dataset"] for group in evidence.groups("edits"))
            if (accuracy := evidence.values(f"train-{name}-encoder").get("validation_accuracy"))
        )
        + f"{INTERVALS} over reviews and seeds."
    )
    measures = ("edit_r2", "edit_precision", "edit_chance")
    return evidence.table(
        "Edits", caption, evidence.groups("edits"), ("dataset", "method"), measures
    )


def _unlearned(evidence: Evidence) -> str:
    if evidence.shortcut_learned:
        return ""
    return "The classifier did not learn the shortcut well enough to score any method on it. "

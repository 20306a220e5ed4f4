"""A run's concepts against the known factors of its data set."""

from typing import Any

import numpy as np
import torch

from causalconcept.measures.erasure import erase_each
from causalconcept.measures.truth import aurocs, find_factors, recovery
from workflow.data.factors import factors_of
from workflow.data.shortcut import DECOY, WORD, misleading
from workflow.evidence.examination import TOP, Examination, Measures, single


def judge(
    exam: Examination, dataset: dict[str, Any], true: np.ndarray, ice: np.ndarray
) -> tuple[Measures, dict[str, int]]:
    """The measures, and the concept of each factor that was found."""
    factors = factors_of(dataset)
    found = find_factors(
        aurocs(exam.train_scores.numpy(), factors.present(exam.site.rows("train"))),
        aurocs(exam.test_scores.numpy(), factors.present(exam.site.rows("test"))),
    )
    erased = exam.erasure.change.mean(1).numpy()
    by_ice = recovery(found, ice, true)
    values = vars(recovery(found, erased, true)) | {
        "f1_by_ice": by_ice.f1,
        "rank_correlation_by_ice": by_ice.rank_correlation,
        "correlated_reported_by_ice": by_ice.correlated_reported,
    }
    measures = {name: single(value) for name, value in values.items()}
    if dataset["source"] == "shortcut":
        measures |= _shortcut(exam, found, erased)
    numbers = exam.concepts.explained
    return measures, {factors.names[factor]: numbers[place] for factor, place in found.items()}


def _shortcut(exam: Examination, found: dict[int, int], erased: np.ndarray) -> Measures:
    ranks = {factor: int((erased >= erased[place]).sum()) for factor, place in found.items()}
    on_top = {factor for factor, rank in ranks.items() if rank <= TOP}
    measures = {
        "shortcut_found": single(WORD in found),
        "shortcut_on_top": single(on_top == {WORD}),
        "decoy_on_top": single(DECOY in on_top),
        "accuracy_won_back": single(0),
    }
    if WORD in found:
        frame, head = exam.site.rows("test"), exam.site.head
        rows = torch.tensor(np.flatnonzero(misleading(frame)))
        misled, labels = exam.test.select(rows), torch.tensor(frame["true_label"].to_numpy())[rows]
        after = erase_each(exam.directions[[found[WORD]]], exam.mean, head, misled).probabilities
        before = head.task.agreement(misled.probabilities.cpu(), labels)
        measures["shortcut_rank"] = single(ranks[WORD])
        measures["accuracy_won_back"] = exam.means(head.task.agreement(after[0], labels) - before)
    return measures

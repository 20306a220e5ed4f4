"""A fit's concepts against the known factors of its data set."""

from contextlib import suppress

import numpy as np
import torch

from causalconcept.measures.erasure import erase_each
from causalconcept.measures.truth import aurocs, find_factors, recovery
from workflow.data.factors import factors_of
from workflow.data.shortcut import DECOY, WORD, misleading
from workflow.evaluation.erasure import TOP
from workflow.evaluation.fit import DecoderFailedError, Evaluation, Values
from workflow.evaluation.resampling import single
from workflow.jobs.records import read_record


def against_factors(fit: Evaluation) -> Values:
    """Judge the concepts by their erased effects, and again by their ICE."""
    dataset, numbers = fit.job.settings["dataset"], fit.concepts.explained
    true = np.array(list(read_record(fit.job.input.truth)["values"]["effects"].values()))
    factors = factors_of(dataset)
    found = find_factors(
        aurocs(fit.train_scores.numpy(), factors.present(fit.rows("train"))),
        aurocs(fit.test_scores.numpy(), factors.present(fit.rows("test"))),
    )
    erased, ice = fit.erasure.change.mean(1).numpy(), np.zeros(len(numbers))
    with suppress(DecoderFailedError):
        ice = np.array([fit.effects.ice.get(number, 0) for number in numbers])
    by_ice = vars(recovery(found, ice, true))
    scores = vars(recovery(found, erased, true)) | {
        f"{name}_by_ice": by_ice[name] for name in ("f1", "rank_correlation", "correlated_reported")
    }
    values: Values = {name: single(score) for name, score in scores.items()}
    values["factors"] = {factors.names[factor]: numbers[place] for factor, place in found.items()}
    if dataset["source"] == "shortcut":
        values |= shortcut_ranking(found, erased)
        values["accuracy_won_back"] = _won_back(fit, found[WORD]) if WORD in found else single(0)
    return values


def shortcut_ranking(found: dict[int, int], erased: np.ndarray) -> Values:
    """Rank the shortcut's and the decoy's concepts by erased effect. A tie takes the worse rank."""
    ranks = {factor: int((erased >= erased[place]).sum()) for factor, place in found.items()}
    on_top = {factor for factor, rank in ranks.items() if rank <= TOP}
    return {
        "shortcut_found": single(int(WORD in found)),
        "shortcut_on_top": single(int(on_top == {WORD})),
        "decoy_on_top": single(int(DECOY in on_top)),
        **({"shortcut_rank": single(ranks[WORD])} if WORD in found else {}),
    }


def _won_back(fit: Evaluation, place: int) -> np.ndarray:
    """The accuracy that erasing one concept gains on the rows where the shortcut misleads."""
    frame, task = fit.rows("test"), fit.head.task
    rows = torch.tensor(np.flatnonzero(misleading(frame)))
    misled, labels = fit.test.select(rows), torch.tensor(frame["true_label"].to_numpy())[rows]
    after = erase_each(fit.directions[[place]], fit.mean, fit.head, misled).probabilities[0]
    before = misled.probabilities.cpu()
    return fit.means(task.agreement(after, labels) - task.agreement(before, labels))

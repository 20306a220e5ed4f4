"""The paper's measures of a fit (§4.2), which all go through the method's own decoder."""

import numpy as np
import torch
from torch import Tensor

from causalconcept.measures.effects import Effects, measure_effects, surrogate_probabilities
from workflow.evaluation.fit import Evaluation, Values, through_decoder
from workflow.evaluation.resampling import ratio, single

_SAMPLED_POSITIONS = 4096


def effects(fit: Evaluation) -> Values:
    """Return RAcc, ICE and ACE (Eq. 8), ΔAcc (Eq. 9), and the out-of-distribution share of ACE."""
    found = fit.effects
    scores = fit.concepts.encode(fit.train.sample(_SAMPLED_POSITIONS, fit.run.seed))
    outside = found.change[zero_is_out_of_distribution(scores[:, found.concepts]).cpu()]
    return {
        "racc": fit.means(found.agreement),
        "ice": found.ice,
        "ace": fit.means(found.change.mean(0)),
        "delta_acc": _delta_acc(fit, found),
        "concepts_left": single(len(found.concepts)),
        "ace_off_data": ratio(fit.means(outside.sum(0)), fit.means(found.change.sum(0))),
    }


def resampled_effects(fit: Evaluation) -> Values:
    """Return ACE and ΔAcc with each score replaced by its value in a training example.

    Every method and seed gets the same donors, so their differences are paired.
    """
    generator, rows = torch.Generator().manual_seed(0), fit.effect_rows
    donors = fit.train.select(torch.randint(len(fit.train), (len(rows),), generator=generator))
    with through_decoder():
        found = measure_effects(fit.pruned, fit.head, rows, donors)
    return {
        "ace_resampled": fit.means(found.change.mean(0)),
        "delta_acc_resampled": _delta_acc(fit, found),
    }


def _delta_acc(fit: Evaluation, found: Effects) -> np.ndarray:
    return np.abs(fit.means(found.agreement - found.agreement_without)).mean(0)


def zero_is_out_of_distribution(scores: Tensor) -> Tensor:
    """For `[positions, concepts]`, whether 0 is further from a concept's scores than they range.

    Removing such a concept asks the decoder about an input unlike any that it was trained on.
    """
    low, high = scores.aminmax(dim=0)
    return low.maximum(-high) > high - low


def dropping(fit: Evaluation) -> Values:
    """Return RAcc after the unused concepts are dropped, minus RAcc before."""
    before = after = fit.effects.agreement
    if fit.pruned.dropped:
        task, rows = fit.head.task, fit.effect_rows
        with through_decoder():
            whole, _ = surrogate_probabilities(fit.concepts, fit.head, rows, [])
        before = task.agreement(whole, task.predict(rows.probabilities)).cpu()
    return {"racc_from_dropping": fit.means(after - before)}

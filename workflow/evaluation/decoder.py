"""The paper's measures of a fit (§4.2), which all go through the method's own decoder."""

import numpy as np
from torch import Tensor

from causalconcept.measures.effects import surrogate_probabilities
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
        "delta_acc": np.abs(fit.means(found.agreement - found.agreement_without)).mean(0),
        "concepts_left": single(len(found.concepts)),
        "ace_off_data": ratio(fit.means(outside.sum(0)), fit.means(found.change.sum(0))),
    }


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

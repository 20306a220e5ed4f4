"""The paper's measures of a fit (§4.2), which all go through the method's own decoder."""

import numpy as np

from causalconcept.measures.effects import surrogate_probabilities
from workflow.evaluation.fit import Evaluation, Values, through_decoder
from workflow.evaluation.resampling import single


def effects(fit: Evaluation) -> Values:
    """Return RAcc, ICE and ACE (Eq. 8), and ΔAcc (Eq. 9)."""
    found = fit.effects
    return {
        "racc": fit.means(found.agreement),
        "ice": found.ice,
        "ace": fit.means(found.change.mean(0)),
        "delta_acc": np.abs(fit.means(found.agreement - found.agreement_without)).mean(0),
        "concepts_left": single(len(found.concepts)),
    }


def dropping(fit: Evaluation) -> Values:
    """Return RAcc after the unused concepts are dropped, minus RAcc before."""
    before = after = fit.effects.agreement
    if fit.pruned.dropped:
        task, rows = fit.head.task, fit.effect_rows
        with through_decoder():
            whole, _ = surrogate_probabilities(fit.concepts, fit.head, rows, [])
        before = task.agreement(whole, task.predict(rows.probabilities)).cpu()
    return {"racc_from_dropping": fit.means(after - before)}

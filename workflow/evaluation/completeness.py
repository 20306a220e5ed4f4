"""ConceptSHAP's own measures (Yeh et al., 2020)."""

from functools import partial

from causalconcept.measures.completeness import completeness, shapley_values
from workflow.classifiers.base import chance_accuracy, labels_of
from workflow.evaluation.fit import Evaluation, Values


def with_shapley_values(fit: Evaluation, rows: int | None) -> Values:
    """Return the completeness on all test rows, and its Shapley values on the first `rows`."""
    concepts, labels = fit.pruned, labels_of(fit.rows("test"))
    chance, few = chance_accuracy(fit.job.settings["dataset"]), fit.test.first(rows)
    worth = partial(completeness, concepts, fit.head, few, labels[: len(few)], chance)
    values: Values = {"shapley": shapley_values(concepts.explained, worth, fit.run.seed)}
    everything = [frozenset(concepts.explained)]
    if whole := completeness(concepts, fit.head, fit.test, labels, chance, everything):
        values["completeness"] = whole[0]
    return values

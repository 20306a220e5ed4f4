"""Measure fitted concepts on the test rows."""

from functools import partial

from causalconcept.measures.completeness import completeness, shapley_values
from causalconcept.measures.effects import measure_effects
from workflow.classifiers.base import chance_accuracy, labels_of
from workflow.job import running
from workflow.site import Site, Values, each_run


def measure(site: Site) -> Values:
    run, concepts = site.run, site.concepts()
    test = site.activations("test")
    labels, chance = (
        labels_of(site.rows("test")),
        chance_accuracy(job.settings["dataset"]),
    )
    effects = measure_effects(concepts, site.head, test)
    values: Values = {
        "racc": effects.racc,
        "ace": effects.ace,
        "delta_acc": effects.delta_acc,
        "concepts_left": len(concepts.explained),
        "ice": effects.ice,
    }
    if run["name"] in job.settings["shapley"]["runs"]:
        everything = frozenset(concepts.explained)
        if whole := completeness(concepts, site.head, test, labels, chance, [everything]):
            values["completeness"] = whole[0]
        few = test.first(job.settings["shapley"]["rows"])
        worth = partial(completeness, concepts, site.head, few, labels[: len(few)], chance)
        values["shapley"] = shapley_values(concepts.explained, worth, run["seed"])
    return values


with running() as job:
    each_run(job, measure)

"""The commands `explain` and `apply`."""

import logging
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import causalconcept
from causalconcept.cli.data import run_on_data
from causalconcept.cli.imports import model_of
from causalconcept.cli.invocation import MODEL_OPTIONS, invocation_of
from causalconcept.errors import printable
from causalconcept.reading.labels import LabelColumn
from causalconcept.report.commands import invoked_as
from causalconcept.writing.destinations import EXPLAIN

if TYPE_CHECKING:
    from causalconcept import Explanations

logger = logging.getLogger("causalconcept")
_FIT_OPTIONS = (
    *MODEL_OPTIONS,
    *("layer", "n_concepts", "method", "group_words", "max_queries", "batch_size", "seed"),
)


def explain(arguments: Namespace) -> int:
    """Fit an explainer on the data, write its report, and return the exit status."""
    options = {name: getattr(arguments, name) for name in _FIT_OPTIONS}

    def run(texts: list[Any], labels: LabelColumn | None) -> "Explanations":
        model = model_of(arguments.model)
        return causalconcept.Explainer.fit(model, texts, labels, **options).explanations

    return _run(arguments, run)


def apply(arguments: Namespace) -> int:
    """Explain the data with a saved explainer, write its report, and return the exit status."""

    def run(texts: list[Any], labels: LabelColumn | None) -> "Explanations":
        explainer = causalconcept.Explainer.load(
            arguments.explainer,
            arguments.model,
            device=arguments.device,
            trust_remote_code=arguments.trust_remote_code,
        )
        # The report's commands need the model and its options, which only the explainer has.
        model = explainer._wrapped
        vars(arguments).update(vars(model.setup), model=arguments.model or model.name)
        options = {"group_words": arguments.group_words, "batch_size": arguments.batch_size}
        return explainer.explain(texts, labels, **options)

    return _run(arguments, run)


def _run(
    arguments: Namespace, run: Callable[[list[Any], LabelColumn | None], "Explanations"]
) -> int:
    explanations, left_out = run_on_data(arguments, EXPLAIN, run)
    explanations.skipped -= left_out
    with invoked_as(invocation_of(arguments)):
        report, overview = explanations.write(arguments.out), str(explanations)
    logger.info(
        "Explained %d texts; skipped %d empty and cut %d long.",
        len(explanations),
        explanations.skipped,
        explanations.cut,
    )
    print(overview, printable(f"Open {report}"), sep="\n")
    return 0

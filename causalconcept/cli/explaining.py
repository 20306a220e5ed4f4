"""The commands `explain` and `apply`."""

import logging
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import causalconcept
from causalconcept.cli.data import run_on_data
from causalconcept.errors import printable
from causalconcept.reading.labels import LabelColumn
from causalconcept.writing.destinations import EXPLAIN

if TYPE_CHECKING:
    from causalconcept import Explanations

logger = logging.getLogger("causalconcept")
_FIT_OPTIONS = (
    *("layer", "n_concepts", "method", "prompt", "label_words", "label_names", "multi_label"),
    *("max_length", "batch_size", "device", "seed", "trust_remote_code"),
)


def explain(arguments: Namespace) -> int:
    """Fit an explainer on the data, write its report, and return the exit status."""
    options = {name: getattr(arguments, name) for name in _FIT_OPTIONS}

    def run(texts: list[Any], labels: LabelColumn | None) -> "Explanations":
        return causalconcept.Explainer.fit(arguments.model, texts, labels, **options).explanations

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
        return explainer.explain(texts, labels, batch_size=arguments.batch_size)

    return _run(arguments, run)


def _run(
    arguments: Namespace, run: Callable[[list[Any], LabelColumn | None], "Explanations"]
) -> int:
    explanations, left_out = run_on_data(arguments, EXPLAIN, run)
    explanations.skipped -= left_out
    report = explanations.write(arguments.out)
    logger.info(
        "Explained %d texts; skipped %d empty and cut %d long.",
        len(explanations),
        explanations.skipped,
        explanations.cut,
    )
    print(explanations, printable(f"Open {report}"), sep="\n")
    return 0

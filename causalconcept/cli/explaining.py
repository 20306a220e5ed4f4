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
    options = {name: getattr(arguments, name) for name in _FIT_OPTIONS}

    def work(texts: list[Any], labels: LabelColumn | None) -> "Explanations":
        return causalconcept.Explainer.fit(arguments.model, texts, labels, **options).explanations

    return _run(arguments, work)


def apply(arguments: Namespace) -> int:
    def work(texts: list[Any], labels: LabelColumn | None) -> "Explanations":
        explainer = causalconcept.Explainer.load(
            arguments.explainer,
            arguments.model,
            device=arguments.device,
            trust_remote_code=arguments.trust_remote_code,
        )
        return explainer.explain(texts, labels, batch_size=arguments.batch_size)

    return _run(arguments, work)


def _run(
    arguments: Namespace, work: Callable[[list[Any], LabelColumn | None], "Explanations"]
) -> int:
    found, left_out = run_on_data(arguments, EXPLAIN, work)
    found.skipped -= left_out
    report = found.write(arguments.out)
    logger.info(
        "Explained %d texts; skipped %d empty and cut %d long.",
        len(found),
        found.skipped,
        found.cut,
    )
    print(found, printable(f"Open {report}"), sep="\n")
    return 0

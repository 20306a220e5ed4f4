"""Reading the DATA argument of `explain`, `apply`, `probe`, `repair` and `compare`."""

import logging
import random
from argparse import Namespace
from collections.abc import Callable, Collection
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from causalconcept.cli.preparing import prepare_out, quieten_libraries
from causalconcept.errors import InputError
from causalconcept.reading.classes import whole_number
from causalconcept.reading.labels import LabelColumn, LabelError
from causalconcept.reading.rows import read_texts
from causalconcept.reading.sources import ReadOptions, read_dataset

T = TypeVar("T")
logger = logging.getLogger("causalconcept")
_SHOWN_LABELS = 12


def run_on_data(
    arguments: Namespace,
    outputs: Collection[str],
    work: Callable[..., T],
    check: Callable[[list[Any]], None] = lambda _: None,
) -> tuple[T, int]:
    """Read a command's data, and run the command on it.

    If a guessed label column does not fit the model, the command goes on without labels.

    Args:
        arguments: The parsed command line.
        outputs: The files that the command will write in --out.
        work: Runs the command on the texts and labels, and on the columns of any --by as `by`.
        check: Validates the texts before torch is imported, so that bad input fails at once.

    Returns:
        The result of `work`, and how many texts --max-rows left out.
    """
    inputs = (getattr(arguments, name, None) for name in ("data", "model", "other"))
    prepare_out(Path(arguments.out), outputs, filter(None, inputs))
    options = ReadOptions(
        **{field.name: getattr(arguments, field.name) for field in fields(ReadOptions)}
    )
    data = read_dataset(arguments.data, options, getattr(arguments, "by", ()))
    work = partial(work, by=data.groups) if data.groups else work
    texts, left_out = _sample(read_texts(data.texts), arguments.max_rows, arguments.seed)
    check(texts)
    summary = _ReadSummary(data.summary)
    labels = None

    def on_mismatch(error: LabelError) -> None:
        if options.label_column or arguments.label_map:
            raise error
        summary.log({})
        logger.warning("Warning: the column '%s' is not used. %s", data.label_column, error)

    if data.labels is not None:
        labels = LabelColumn(data.labels, arguments.label_map or {}, summary.log, on_mismatch)
    elif arguments.label_map:
        raise InputError("No labels were found for --label-map; name them with --label-column.")
    else:
        summary.log({})
    quieten_libraries()
    try:
        result = work(texts, labels)
    finally:
        summary.log({})
    return result, left_out


class _ReadSummary:
    """Logs what was read, once. It waits for the model, to show how labels map to its classes."""

    def __init__(self, summary: str) -> None:
        self._summary, self._logged = summary, False

    def log(self, classes: dict[str, str]) -> None:
        if self._logged:
            return
        self._logged = True
        labels = sorted(classes, key=lambda label: (whole_number(label) or 0, label))
        pairs = [f"{label[:40]} -> {classes[label]}" for label in labels[:_SHOWN_LABELS]]
        pairs += [f"and {len(labels) - len(pairs)} more"] * (len(labels) > len(pairs))
        logger.info("Read %s%s.", self._summary, f" ({', '.join(pairs)})" if pairs else "")


def _sample(texts: list[Any], limit: int | None, seed: int) -> tuple[list[Any], int]:
    """Apply --max-rows. Dropped texts become None, so that the others keep their row numbers."""
    filled = [row for row, parts in enumerate(texts) if any(parts)]
    if not filled:
        raise InputError("Every text is empty; name the right column with --text-column.")
    dropped = set(random.Random(seed).sample(filled, max(0, len(filled) - (limit or len(filled)))))
    return [None if row in dropped else text for row, text in enumerate(texts)], len(dropped)

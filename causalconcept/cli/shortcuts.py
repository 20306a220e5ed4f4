"""The commands `probe` and `repair`."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import causalconcept
from causalconcept.cli.data import run_on_data
from causalconcept.errors import InputError, printable
from causalconcept.reading.cue_validation import check_occur, read_cues, read_swaps
from causalconcept.reading.rows import read_texts
from causalconcept.writing.destinations import PROBE, REPAIR

# The run worked and the model failed. Bad input gives 1, and a bad option 2.
MODEL_FAILED = 3
_OPTIONS = (
    *("allow_absent", "prompt", "label_words", "label_names", "multi_label", "max_length"),
    *("device", "seed", "trust_remote_code", "max_flips"),
)


def probe(arguments: Namespace) -> int:
    if not (arguments.cue or arguments.swap):
        raise InputError("There is nothing to test; give a --cue or a --swap.")
    options = {name: getattr(arguments, name) for name in (*_OPTIONS, "batch_size")}
    options |= {"cues": read_cues(arguments.cue), "swaps": read_swaps(arguments.swap)}
    found, _ = run_on_data(
        arguments,
        PROBE,
        lambda texts, labels: causalconcept.probe(arguments.model, texts, labels, **options),
        partial(_check_cues, options),
    )
    print(found, printable(f"Open {found.write(arguments.out)}"), sep="\n")
    return 0 if found.passed else MODEL_FAILED


def repair(arguments: Namespace) -> int:
    options = {name: getattr(arguments, name) for name in _OPTIONS}
    options |= {"cues": read_cues(arguments.cue)}
    found, _ = run_on_data(
        arguments,
        REPAIR,
        lambda texts, labels: causalconcept.repair(arguments.model, texts, labels, **options),
        partial(_check_cues, options),
    )
    report = found.write(arguments.out)
    name = "The new model is" if found.passed else "Keep the original. The rejected model is"
    where = f"{name} {Path(arguments.out, found.model_folder)}"
    print(found, printable(where), printable(f"Open {report}"), sep="\n")
    return 0 if found.passed else MODEL_FAILED


def _check_cues(options: dict[str, Any], texts: list[Any]) -> None:
    swaps = options.get("swaps", ())
    check_occur(read_texts(texts), options["cues"], options["allow_absent"], swaps)

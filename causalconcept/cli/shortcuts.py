"""The commands `probe`, `repair` and `compare`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import causalconcept
from causalconcept.cli.data import run_on_data
from causalconcept.cli.imports import model_of
from causalconcept.cli.invocation import MODEL_OPTIONS, invocation_of
from causalconcept.errors import InputError, printable
from causalconcept.reading.cue_validation import check_occur, read_cues, read_swaps
from causalconcept.reading.rows import read_texts
from causalconcept.report.commands import command, invoked_as
from causalconcept.shortcuts.check_edits import read_checks
from causalconcept.writing.destinations import COMPARE, PROBE, REPAIR

# The run worked and the model failed. Bad input gives 1, and a bad option 2.
MODEL_FAILED = 3
_OPTIONS = (*MODEL_OPTIONS, "allow_absent", "seed", "max_flips", "group_words")


def probe(arguments: Namespace) -> int:
    """Run `causalconcept probe`, and return its exit status."""
    if not (arguments.cue or arguments.swap or arguments.check or arguments.group_words):
        raise InputError("There is nothing to test; give a --cue, a --swap or a --check.")
    options = {"batch_size": arguments.batch_size, "max_queries": arguments.max_queries}
    result = _run("probe", PROBE, arguments, swaps=read_swaps(arguments.swap), **options)
    with invoked_as(invocation_of(arguments)):
        print(result, printable(f"Open {result.write(arguments.out)}"), sep="\n")
    return 0 if result.passed else MODEL_FAILED


def repair(arguments: Namespace) -> int:
    """Run `causalconcept repair`, and return its exit status."""
    result = _run("repair", REPAIR, arguments)
    folder = Path(arguments.out, result.model_folder)
    name = "The new model is" if result.passed else "Keep the original. The rejected model is"
    with invoked_as(invocation_of(arguments)):
        lines = [f"{name} {folder}", f"Open {result.write(arguments.out)}"]
        if result.passed:
            lines += [f"Next, best with your test set: {command('compare', other=str(folder))}"]
        print(result, *map(printable, lines), sep="\n")
    return 0 if result.passed else MODEL_FAILED


def compare(arguments: Namespace) -> int:
    """Run `causalconcept compare`, and return its exit status."""
    options = {
        name: getattr(arguments, name) for name in (*MODEL_OPTIONS, "batch_size", "max_drop")
    }

    def run(texts: list[Any], labels: Any, by: Any = None) -> Any:
        first, second = map(model_of, (arguments.model, arguments.other))
        return causalconcept.compare(first, second, texts, labels, by=by, **options)

    result, _ = run_on_data(arguments, COMPARE, run)
    print(result, printable(f"Open {result.write(arguments.out)}"), sep="\n")
    return 0 if result.passed else MODEL_FAILED


def _run(function: str, outputs: tuple[str, ...], arguments: Namespace, **options: Any) -> Any:
    """`function` is looked up only after the input is validated, as that imports torch."""
    cues, swaps = read_cues(arguments.cue), options.get("swaps", ())
    read_checks(arguments.check, arguments.group_words)
    options |= {name: getattr(arguments, name) for name in _OPTIONS}
    options |= {"cues": cues, "checks": arguments.check}
    return run_on_data(
        arguments,
        outputs,
        lambda *data: getattr(causalconcept, function)(model_of(arguments.model), *data, **options),
        lambda texts: check_occur(read_texts(texts), cues, arguments.allow_absent, swaps),
    )[0]

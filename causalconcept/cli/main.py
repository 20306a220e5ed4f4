"""Running a command, and turning what goes wrong into one sentence."""

import io
import logging
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from causalconcept.cli.arguments import build_parser
from causalconcept.errors import InputError, is_disk_full, is_out_of_memory, printable

_MODULES = {
    "explain": "explaining",
    "apply": "explaining",
    "probe": "shortcuts",
    "repair": "shortcuts",
}


class _PlainText(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(" ".join(record.getMessage().split()))


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    module = _MODULES.get(arguments.command, arguments.command)
    # A console that lacks a keyword's characters must not fail a finished run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    logger, handler = logging.getLogger("causalconcept"), logging.StreamHandler()
    handler.setFormatter(_PlainText())
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logger.warning("Warning: %s", message)
            return getattr(import_module(f"causalconcept.cli.{module}"), arguments.command)(
                arguments
            )
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    except Exception as error:
        if not (sentence := _sentence(error)):
            raise
        print(printable(f"Error: {' '.join(sentence.split())}"), file=sys.stderr)
        return 1
    finally:
        logger.removeHandler(handler)


def _sentence(error: Exception) -> str | None:
    """None for a fault of the program, whose traceback is worth having."""
    if isinstance(error, InputError):
        return str(error)
    if is_disk_full(error):
        return "The disk is full; free some space or choose another --out."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be used ({error.strerror}); check the path and its rights."
    if is_out_of_memory(error):
        return "Memory ran out; lower --max-length, --max-rows or --batch-size."
    return None

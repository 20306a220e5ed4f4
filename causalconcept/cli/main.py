"""The entry point: dispatching a command, and reporting errors in one line."""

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
    "compare": "shortcuts",
}


class _PlainText(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(" ".join(record.getMessage().split()))


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status.

    Args:
        argv: The arguments, without the program's name. By default `sys.argv[1:]`.
    """
    arguments = build_parser().parse_args(argv)
    module = _MODULES.get(arguments.command, arguments.command)
    # A keyword that the console cannot encode must not fail a finished run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    logger, handler = logging.getLogger("causalconcept"), logging.StreamHandler()
    handler.setFormatter(_PlainText())
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logger.warning("Warning: %s", message)
            command = getattr(import_module(f"causalconcept.cli.{module}"), arguments.command)
            return command(arguments)
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
    except Exception as error:
        if not (sentence := _error_message(error)):
            raise
        print(printable(f"Error: {' '.join(sentence.split())}"), file=sys.stderr)
        return 1
    finally:
        logger.removeHandler(handler)


def _error_message(error: Exception) -> str | None:
    """Return the message for a user's or the system's error, or None for a bug."""
    if isinstance(error, InputError):
        return str(error)
    if is_disk_full(error):
        return "The disk is full; free some space or choose another --out."
    if isinstance(error, OSError) and error.filename:
        return (
            f"{error.filename} cannot be used ({error.strerror}); check its path and permissions."
        )
    if is_out_of_memory(error):
        return "Memory ran out; lower --max-length, --max-rows or --batch-size."
    return None

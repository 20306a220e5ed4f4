"""Errors and warnings that are shown as a one-line message, without a traceback."""

import errno
import os
import re
import warnings
from numbers import Integral
from typing import Any

# Control characters, line separators, bidirectional overrides and surrogates.
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class InputError(ValueError):
    """A setting or file cannot be used. The message names the cause and the fix."""

    def __str__(self) -> str:
        # Messages quote user input, which a traceback would print unescaped.
        return "\n".join(map(printable, super().__str__().split("\n")))


class MethodFailedError(RuntimeError):
    """A concept method ran but has no result to evaluate. The message says why."""


def printable(text: str) -> str:
    """Escape control characters, so that a terminal does not interpret them.

    Args:
        text: Any text. Its line breaks are escaped too.
    """
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def warn(message: str) -> None:
    """Issue a `UserWarning` with control characters escaped.

    Args:
        message: The warning, which may quote user input.
    """
    warnings.warn(printable(message), stacklevel=2)


def first_line(error: BaseException) -> str:
    """Return the first sentence of an exception's message, to quote in one of ours.

    Args:
        error: An exception, usually from another library.
    """
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[0].split(". ")[0].rstrip(".")[:200]


def check_integer(name: str, value: Any, least: int, most: int | None = None) -> None:
    """Raise `InputError` unless a value is an integer in a range.

    Args:
        name: What the message calls the value.
        value: The value. None is accepted if there is no `most`.
        least: The minimum.
        most: The maximum, or None.
    """
    if value is None and most is None:
        return
    if not isinstance(value, Integral) or not least <= int(value) <= (most or int(value)):
        allowed = f"from {least} to {most}" if most else f"of {least} or more"
        raise InputError(f"The {name} cannot be {value!r}; give a whole number {allowed}.")


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether an exception means that CPU or GPU memory ran out.

    CUDA, cuBLAS and cuDNN raise a plain `RuntimeError`, so the message is checked too.

    Args:
        error: Any exception.
    """
    words = ("out of memory", "can't allocate memory", "_STATUS_ALLOC_FAILED", "_ALLOCATION_FAILED")
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return isinstance(error, RuntimeError) and any(map(str(error).__contains__, words))


def is_disk_full(error: BaseException) -> bool:
    """Return whether an exception means that the disk or the quota is full.

    safetensors and others keep only the text of the OS error, so the message is checked too.

    Args:
        error: Any exception.
    """
    full = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return any(os.strerror(number) in str(error) for number in full) or (
        isinstance(error, OSError) and error.errno in full
    )

"""The failures and doubts that are reported as a sentence instead of a traceback."""

import errno
import os
import re
import warnings
from numbers import Integral
from typing import Any

# Control characters, line separators, marks that reverse the direction, and half characters.
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class InputError(ValueError):
    """A setting or file cannot be used. The message names the cause and the fix."""

    def __str__(self) -> str:
        # It quotes users' texts and file names, and a traceback prints it as it is.
        return "\n".join(map(printable, super().__str__().split("\n")))


class MethodFailedError(RuntimeError):
    """A concept method ran but gave nothing that can be measured. The message says why."""


def printable(text: str) -> str:
    """Return one line in which control characters are spelled out, so that none is obeyed."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def warn(message: str) -> None:
    """Warn of a doubt about the user's input, which the message may quote."""
    warnings.warn(printable(message), stacklevel=2)


def first_line(error: BaseException) -> str:
    """Another library's message, short enough to stand inside a sentence."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[0].split(". ")[0].rstrip(".")[:200]


def check_integer(name: str, value: Any, least: int, most: int | None = None) -> None:
    if value is None and most is None:
        return
    if not isinstance(value, Integral) or not least <= int(value) <= (most or int(value)):
        allowed = f"from {least} to {most}" if most else f"of {least} or more"
        raise InputError(f"The {name} cannot be {value!r}; give a whole number {allowed}.")


def is_out_of_memory(error: BaseException) -> bool:
    """Only torch's allocator for a GPU has a class for it. CUDA and its libraries have words."""
    words = ("out of memory", "can't allocate memory", "_STATUS_ALLOC_FAILED", "_ALLOCATION_FAILED")
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return isinstance(error, RuntimeError) and any(map(str(error).__contains__, words))


def is_disk_full(error: BaseException) -> bool:
    """safetensors and others pass the system's error on only as text."""
    full = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return any(os.strerror(number) in str(error) for number in full) or (
        isinstance(error, OSError) and error.errno in full
    )

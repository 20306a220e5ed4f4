"""The two failures that are reported as a sentence instead of a traceback."""


class InputError(ValueError):
    """A setting or file cannot be used. The message names the cause and the fix."""


class MethodFailedError(RuntimeError):
    """A concept method ran but gave nothing that can be measured. The message says why."""


def first_line(error: BaseException) -> str:
    """Another library's message, short enough to stand inside a sentence."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[0].split(". ")[0].rstrip(".")[:200]

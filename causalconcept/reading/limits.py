"""Limits on the size of the input. The maxima lie well above real use."""

from causalconcept.errors import InputError

MAX_FILE_BYTES = 10**9  # unpacked
MAX_LINES = 50_000_000
MAX_ROWS = 1_000_000
MAX_CHARACTERS = 1_000_000  # in one text
MIN_TEXTS = 20
MIN_REPAIR_TEXTS = 40
MAX_CONCEPTS = 100
MAX_CUES = 100
MAX_CUE_CHARACTERS = 500


def check_size(size: int, source: object) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{source} holds over {MAX_FILE_BYTES / 1e9:g} GB; pass a sample of it.")


def check_lines(count: int, source: object) -> None:
    if count > MAX_LINES:
        raise InputError(f"{source} has over {MAX_LINES:,} lines; pass a sample of it.")


def check_rows(count: int, source: object) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{source} has over {MAX_ROWS:,} rows; pass a sample of it.")

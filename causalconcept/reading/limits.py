"""Sizes beyond which input is refused. They lie well above real use."""

MAX_FILE_BYTES = 10**9
MAX_ROWS = 1_000_000
MAX_CHARACTERS = 1_000_000  # in one text
MIN_TEXTS = 20
MAX_CONCEPTS = 100

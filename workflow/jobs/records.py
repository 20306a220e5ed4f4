"""A record is what one job measured, as JSON. docs/benchmark.md gives the format."""

import json
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError
from causalconcept.writing.files import write_text

Record = dict[str, Any]
FORMAT = 1


def write_record(path: str | Path, record: Record) -> None:
    text = json.dumps({"format": FORMAT, **record}, indent=1, ensure_ascii=False, allow_nan=False)
    write_text(path, text + "\n")


def read_record(path: str | Path) -> Record:
    return parse_record(Path(path).read_bytes() if Path(path).is_file() else b"", path)


def parse_record(text: bytes, source: str | Path) -> Record:
    try:
        record = json.loads(text)
        version = int(record["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The record {source} is missing or damaged; delete it and run the workflow again."
        ) from error
    if version > FORMAT:
        raise InputError(f"The record {source} is from a newer causalconcept; upgrade to read it.")
    return record

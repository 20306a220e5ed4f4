"""From a file or a hub data set to its texts and labels."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError, first_line
from causalconcept.reading import columns, grids, records
from causalconcept.reading.cells import Table, as_text, column_key
from causalconcept.reading.delimited import decode
from causalconcept.reading.hub import HUB_ID

FORMATS = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".txt")
_OTHER_FILES = (".xls", ".ods", ".gz", ".zip", ".pdf", ".docx")


@dataclass(frozen=True)
class Choice:
    """What the user said about the source. The rest is guessed."""

    text_column: str | None = None
    pair_column: str | None = None
    label_column: str | None = None
    subset: str | None = None
    split: str | None = None


@dataclass(frozen=True)
class Dataset:
    texts: list[str] | list[tuple[str, str]]
    labels: list[Any] | None
    text_column: str
    label_column: str | None


def read_dataset(source: str, choice: Choice) -> Dataset:
    names = {column_key(choice.text_column)} if choice.text_column else columns.TEXT_NAMES
    table = _read_table(source, choice, names)
    records.check_rows(len(table.rows), source)
    if not table.rows:
        raise InputError(f"{source} has no texts; check that it is the right file.")
    text, pair, label = (
        None if name is None else columns.named_column(table, name, source)
        for name in (choice.text_column, choice.pair_column, choice.label_column)
    )
    taken = {index for index in (pair, label) if index is not None}
    text = columns.guess_text_column(table, source, taken) if text is None else text
    if label is None:
        label = columns.guess_label_column(table, source, taken | {text})
    first = _texts(table, text, source)
    return Dataset(
        first if pair is None else list(zip(first, _texts(table, pair, source), strict=True)),
        None if label is None else table.column(label),
        table.header[text],
        None if label is None else table.header[label],
    )


def _texts(table: Table, index: int, source: str) -> list[str]:
    cells = table.column(index)
    for row, cell in enumerate(cells):
        if isinstance(cell, list | dict):
            raise InputError(
                f"Row {row} of {source} has a nested value under '{table.header[index]}'; choose a "
                "column of plain texts with --text-column."
            )
    return list(map(as_text, cells))


def _read_table(source: str, choice: Choice, names: Collection[str]) -> Table:
    path, suffix = Path(source), Path(source).suffix.lower()
    on_hub = HUB_ID.fullmatch(source) and suffix not in (*FORMATS, *_OTHER_FILES)
    if path.is_dir() or (on_hub and not path.exists()):
        return records.read_hub(source, choice.subset, choice.split)
    if not path.is_file():
        raise InputError(f"There is no file {source}; check the path.")
    if suffix not in FORMATS:
        raise InputError(f"{source} is in no known format; save it as {', '.join(FORMATS)}.")
    grids.check_size(path.stat().st_size, source)
    try:
        if suffix == ".xlsx":
            return grids.read_workbook(path, names)
        if suffix == ".parquet":
            return records.read_parquet(path)
        return _read_text(path, suffix, names)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # pyarrow, zipfile and openpyxl raise a dozen kinds for a bad file
        raise InputError(
            f"{source} is not a whole {suffix} file ({first_line(error)}); save it again."
        ) from error


def _read_text(path: Path, suffix: str, names: Collection[str]) -> Table:
    text = decode(path.read_bytes()).rstrip("\0\x1a")
    if text.startswith(("PK\x03\x04", "PAR1")) or text[:2000].count("\0") > 20:
        raise InputError(f"{path} is not a text file; give it the ending of its real format.")
    if suffix in (".csv", ".tsv"):
        return grids.read_delimited(text, str(path), names)
    if suffix != ".txt":
        return records.read_json(text, str(path))
    lines = [line for line in as_text(text).split("\n") if line.strip()]
    # Excel saves "Unicode Text" as a TSV with this ending.
    if lines and "\t" in lines[0] and any(column_key(one) in names for one in lines[0].split("\t")):
        return grids.read_delimited(text, str(path), names)
    return Table(["text"], [[line] for line in lines])

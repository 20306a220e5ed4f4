"""Reading the texts and labels of a file, a folder or a hub data set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError, first_line
from causalconcept.reading import columns, data_sets, decoding, delimited, limits, markdown
from causalconcept.reading.hub import HUB_ID
from causalconcept.reading.json_tables import read_json
from causalconcept.reading.options import ReadOptions
from causalconcept.reading.table import RawTable, as_text, column_key
from causalconcept.reading.workbooks import Uncalculated, read_workbook

_JSON = (".jsonl", ".ndjson", ".json")
_TEXT_FORMATS = (".csv", ".tsv", *_JSON, ".txt", ".md")
FORMATS = (*_TEXT_FORMATS, ".parquet", ".xlsx")
_FILE_SUFFIXES = (*FORMATS, *decoding.COMPRESSIONS, ".xls", ".ods", ".pdf", ".docx")


@dataclass(frozen=True)
class Dataset:
    """A source's texts and labels, with the names of the columns that they came from."""

    texts: list[str] | list[tuple[str, str]]
    labels: list[Any] | None
    text_column: str
    label_column: str | None
    summary: str  # describes the rows, encoding, columns and skipped lines
    groups: dict[str, list[Any]]


def read_dataset(source: str, options: ReadOptions, by: Sequence[str] = ()) -> Dataset:
    """Read the text and the label of every row, or refuse the source.

    Args:
        source: A file, a folder or a hub id.
        options: The user's data options.
        by: Further columns to read, which put the rows into groups.
    """
    table = read_table(source, options)
    limits.check_rows(len(table.rows), source)
    if not table.rows:
        raise InputError(f"{source} has no texts; check that it is the right file.")
    text, pair, label = (
        None if name is None else columns.named_column(table, name, source)
        for name in (options.text_column, options.pair_column, options.label_column)
    )
    groups = {name: columns.named_column(table, name, source) for name in by}
    taken = {index for index in (pair, label) if index is not None}
    # A column such as "target" or "category" is no label if it names the groups.
    taken |= {own for own in groups.values() if column_key(table.header[own]) != "label"}
    text = columns.guess_text_column(table, source, taken) if text is None else text
    if label is None and not options.no_labels:
        label = columns.guess_label_column(table, source, taken | {text})
    for index in {text, pair, label, *groups.values()}:
        _check_calculated([] if index is None else table.column(index), source)
    first = _texts(table, text, source)
    return Dataset(
        first if pair is None else list(zip(first, _texts(table, pair, source), strict=True)),
        None if label is None else table.column(label),
        table.header[text],
        None if label is None else table.header[label],
        _summary(table, text, pair, label),
        {name: table.column(index) for name, index in groups.items()},
    )


def _summary(table: RawTable, text: int, pair: int | None, label: int | None) -> str:
    def column(index: int) -> str:
        name = table.header[index][:40]
        return f"'{name}'" if name and table.has_header else f"column {index + 1}"

    rows = f"{len(table.rows):,} row{'s' * (len(table.rows) > 1)}"
    encoding = f" in {table.encoding}" if table.encoding else ""
    notes = "".join(
        f", {note}" for note in ("with no header",) * (not table.has_header) + table.notes
    )
    texts = " and ".join(column(index) for index in (text, pair) if index is not None)
    labels = "no labels" if label is None else f"labels from {column(label)}"
    return f"{rows}{encoding}{notes}: texts from {texts}, {labels}"


def _check_calculated(cells: list[Any], source: str) -> None:
    if address := next((cell for cell in cells if isinstance(cell, Uncalculated)), None):
        raise InputError(
            f"The formula in cell {address} of {source} has no saved value; open the file in a "
            "spreadsheet program and save it, or write the cell as text."
        )


def _texts(table: RawTable, index: int, source: str) -> list[str]:
    cells = table.column(index)
    for row, cell in enumerate(cells):
        if isinstance(cell, list | dict):
            raise InputError(
                f"Row {row} of {source} has a nested value under '{table.header[index]}'; choose a "
                "column of plain texts with --text-column."
            )
    return list(map(as_text, cells))


def read_table(source: str, options: ReadOptions) -> RawTable:
    """Read all the columns of a source.

    Args:
        source: A file, a folder or a hub id.
        options: The user's data options.
    """
    path = Path(source)
    if path.is_dir() and (table := data_sets.read_class_folders(path, options)):
        return table
    on_hub = HUB_ID.fullmatch(source) and path.suffix.lower() not in _FILE_SUFFIXES
    if path.is_dir() or (on_hub and not path.exists()):
        read_file = partial(read_table, options=replace(options, split=None))
        return data_sets.read_data_set(source, options, read_file)
    if not path.is_file():
        raise InputError(f"There is no file {source}; check the path.")
    limits.check_size(path.stat().st_size, source)
    try:
        return _read_file(path, options)
    except (InputError, PermissionError, MemoryError, Warning):
        raise
    except Exception as error:  # pyarrow, openpyxl and the archives raise a dozen kinds
        raise InputError(
            f"{source} is not a whole {path.suffix.lower()} file ({first_line(error)}); save it "
            "again."
        ) from error


def _read_file(path: Path, options: ReadOptions) -> RawTable:
    if path.suffix.lower() == ".xlsx":
        return read_workbook(path, options)
    if path.suffix.lower() == ".parquet":
        return _read_parquet(path)
    if (suffix := decoding.format_suffix(path)) not in _TEXT_FORMATS:
        raise InputError(f"{path} is in no known format; save it as {', '.join(FORMATS)}.")
    text, encoding = decoding.read_text(path, options.encoding)
    # With --delimiter none, a fence is a line like any other.
    text, notes = (text, ()) if options.delimiter == "" else markdown.strip_fence(text, str(path))
    table: RawTable | None
    if suffix in _JSON:
        table = read_json(text, str(path), options.split)
    elif options.delimiter is not None or not (
        table := markdown.read_pipe_table(text, str(path), options)
    ):
        table = delimited.read_delimited(text, str(path), options, plain=suffix == ".txt")
    return replace(table, encoding=encoding, notes=table.notes + notes)


def _read_parquet(path: Path) -> RawTable:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        limits.check_size(sum(group.total_byte_size for group in groups), path)
        limits.check_rows(file.metadata.num_rows, path)
        table = file.read()
    cells = (column.to_pylist() for column in table.columns)
    return RawTable(table.column_names, list(map(list, zip(*cells, strict=True))))

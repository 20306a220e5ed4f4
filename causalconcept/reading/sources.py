"""From a file, a folder or a hub data set to its texts and labels."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError, first_line
from causalconcept.reading import columns, data_sets, decoding, delimited, limits, markdown
from causalconcept.reading.hub import HUB_ID
from causalconcept.reading.json_tables import read_json, table_of_columns
from causalconcept.reading.layout import Layout
from causalconcept.reading.table import Table, as_text, column_key
from causalconcept.reading.workbooks import read_workbook

_JSON = (".jsonl", ".ndjson", ".json")
_TEXT_FORMATS = (".csv", ".tsv", *_JSON, ".txt", ".md")
FORMATS = (*_TEXT_FORMATS, ".parquet", ".xlsx")
_FILE_ENDINGS = (*FORMATS, *decoding.COMPRESSIONS, ".xls", ".ods", ".pdf", ".docx")


@dataclass(frozen=True)
class Choice:
    """What the user said about the source, as the command's options. The rest is guessed."""

    text_column: str | None = None
    pair_column: str | None = None
    label_column: str | None = None
    subset: str | None = None
    split: str | None = None
    encoding: str | None = None
    delimiter: str | None = None  # empty for one column
    header_row: int | None = None  # 0 if there is none
    no_labels: bool = False


@dataclass(frozen=True)
class Dataset:
    texts: list[str] | list[tuple[str, str]]
    labels: list[Any] | None
    text_column: str
    label_column: str | None
    summary: str  # the rows, encoding and columns, in words


def read_dataset(source: str, choice: Choice) -> Dataset:
    """Read the texts and labels of `source`, a path or a hub id, as `choice` directs."""
    table = _read_table(source, choice)
    limits.check_rows(len(table.rows), source)
    if not table.rows:
        raise InputError(f"{source} has no texts; check that it is the right file.")
    text, pair, label = (
        None if name is None else columns.named_column(table, name, source)
        for name in (choice.text_column, choice.pair_column, choice.label_column)
    )
    taken = {index for index in (pair, label) if index is not None}
    text = columns.guess_text_column(table, source, taken) if text is None else text
    if label is None and not choice.no_labels:
        label = columns.guess_label_column(table, source, taken | {text})
    first = _texts(table, text, source)
    return Dataset(
        first if pair is None else list(zip(first, _texts(table, pair, source), strict=True)),
        None if label is None else table.column(label),
        table.header[text],
        None if label is None else table.header[label],
        _summary(table, text, pair, label),
    )


def _summary(table: Table, text: int, pair: int | None, label: int | None) -> str:
    def column(index: int) -> str:
        name = table.header[index][:40]
        return f"'{name}'" if name and table.has_header else f"column {index + 1}"

    rows = f"{len(table.rows):,} row{'s' * (len(table.rows) > 1)}"
    encoding = f" in {table.encoding}" if table.encoding else ""
    header = f", with the header at line {table.header_line}" if table.header_line > 1 else ""
    texts = " and ".join(column(index) for index in (text, pair) if index is not None)
    labels = "no labels" if label is None else f"labels from {column(label)}"
    header = header if table.has_header else ", with no header"
    return f"{rows}{encoding}{header}: texts from {texts}, {labels}"


def _texts(table: Table, index: int, source: str) -> list[str]:
    cells = table.column(index)
    for row, cell in enumerate(cells):
        if isinstance(cell, list | dict):
            raise InputError(
                f"Row {row} of {source} has a nested value under '{table.header[index]}'; choose a "
                "column of plain texts with --text-column."
            )
    return list(map(as_text, cells))


def _read_table(source: str, choice: Choice) -> Table:
    path = Path(source)
    if path.is_dir() and (
        table := data_sets.read_class_folders(path, choice.split, choice.encoding)
    ):
        return table
    on_hub = HUB_ID.fullmatch(source) and path.suffix.lower() not in _FILE_ENDINGS
    if path.is_dir() or (on_hub and not path.exists()):
        return data_sets.read_data_set(source, choice.subset, choice.split)
    if not path.is_file():
        raise InputError(f"There is no file {source}; check the path.")
    limits.check_size(path.stat().st_size, source)
    try:
        return _read_file(path, choice)
    except (InputError, PermissionError, MemoryError, Warning):
        raise
    except Exception as error:  # pyarrow, openpyxl and the archives raise a dozen kinds
        raise InputError(
            f"{source} is not a whole {path.suffix.lower()} file ({first_line(error)}); save it "
            "again."
        ) from error


def _read_file(path: Path, choice: Choice) -> Table:
    layout = _layout(choice)
    if path.suffix.lower() == ".xlsx":
        return read_workbook(path, layout)
    if path.suffix.lower() == ".parquet":
        return _read_parquet(path)
    if (suffix := decoding.format_suffix(path)) not in _TEXT_FORMATS:
        raise InputError(f"{path} is in no known format; save it as {', '.join(FORMATS)}.")
    text, encoding = decoding.read_text(path, choice.encoding)
    text = markdown.strip_fence(text, str(path))
    if suffix in _JSON:
        table = read_json(text, str(path))
    else:
        read = delimited.read_plain if suffix == ".txt" else delimited.read_delimited
        table = read(text, str(path), layout)
    return replace(table, encoding=encoding)


def _layout(choice: Choice) -> Layout:
    layout = Layout(header_row=choice.header_row, delimiter=choice.delimiter)
    # A small number gives a column's place, and would be found among the labels.
    text, label = (
        None if not name or (name.isdecimal() and len(name) < 3) else column_key(name)
        for name in (choice.text_column, choice.label_column)
    )
    return replace(
        layout,
        text_names={text} if text else layout.text_names,
        other_names={label or "label", *layout.other_names} - {text},
    )


def _read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        limits.check_size(sum(group.total_byte_size for group in groups), path)
        limits.check_rows(file.metadata.num_rows, path)
        return table_of_columns(file.read().to_pydict())

"""JSON, JSON Lines, Parquet and hub data sets: formats that name their columns."""

import json
from collections.abc import Iterable, Mapping
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError, first_line
from causalconcept.reading.cells import Table
from causalconcept.reading.grids import check_size
from causalconcept.reading.labels import NamedNumber
from causalconcept.reading.limits import MAX_ROWS

# Numbers stay as they were written, in case they are texts.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


def read_json(text: str, source: str) -> Table:
    """One document or many in a row, whatever the file is called."""
    documents: list[Any] = []
    place = 0
    try:
        while (place := _skip_space(text, place)) < len(text) and len(documents) <= MAX_ROWS:
            document, place = _DECODER.raw_decode(text, place)
            documents.append(document)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {error.lineno} of {source} is not valid JSON ({error.msg}); correct it."
        ) from error
    return _of_document(documents[0]) if len(documents) == 1 else _of_records(documents)


def read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        check_size(sum(group.total_byte_size for group in groups), str(path))
        check_rows(file.metadata.num_rows, str(path))
        return _of_columns(file.read().to_pydict())


def read_hub(name: str, subset: str | None, split: str | None) -> Table:
    """Without a `split`, the first of test, validation and train that the data set has."""
    try:
        import datasets
    except ImportError as error:
        raise InputError(
            f"There is no file {name}; correct the path, or for a hub data set run "
            "pip install 'causalconcept[hub]'."
        ) from error
    try:
        splits = datasets.load_dataset(name, subset, streaming=True)
        usual = (one for one in ("test", "validation", "train", *splits) if one in splits)
        chosen = splits.get(split or next(usual))
        records = [] if chosen is None else list(islice(chosen, MAX_ROWS + 1))
    except Exception as error:  # its errors share no base class
        raise InputError(
            f"{name} is no file here and could not be loaded as a data set ({first_line(error)}); "
            "check its name, --subset and your connection."
        ) from error
    if chosen is None:
        raise InputError(f"{name} has no split '{split}'; choose {' or '.join(splits)}.")
    for key, feature in (chosen.features or {}).items():
        if isinstance(feature, datasets.ClassLabel):
            for record in records:
                record[key] = _class(record[key], feature.names)
    return _of_records(records)


def check_rows(count: int, source: str) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{source} has over {MAX_ROWS:,} rows; pass a sample of it.")


def _class(number: int | None, names: list[str]) -> NamedNumber | None:
    return None if number is None or number < 0 else NamedNumber(number, names[number], len(names))


def _skip_space(text: str, place: int) -> int:
    while place < len(text) and (text[place].isspace() or text[place] == "\ufeff"):
        place += 1
    return place


def _of_document(document: Any) -> Table:
    """A list of records, or one of the ways in which pandas and APIs wrap one."""
    if not isinstance(document, dict):
        return _of_records(document if isinstance(document, list) else [document])
    lists = {key: one for key, one in document.items() if isinstance(one, list)}
    if {"columns", "data"} <= lists.keys():
        return Table([str(name) for name in lists["columns"]], list(map(list, lists["data"])))
    wrapped = [one for one in lists.values() if one and isinstance(one[0], dict)]
    if len(wrapped) == 1:
        return _of_records(wrapped[0])
    if lists and len(lists) == len(document):
        return _of_columns(lists)
    if document and all(isinstance(one, dict) for one in document.values()):
        inner = next(iter(document.values()))
        if all(map(str.isdigit, inner)):
            return _of_columns({key: map(one.get, inner) for key, one in document.items()})
        return _of_records(list(document.values()))
    return _of_records([document])


def _of_columns(columns: Mapping[str, Iterable[Any]]) -> Table:
    return Table(list(columns), list(map(list, zip_longest(*columns.values()))))


def _of_records(items: list[Any]) -> Table:
    records = [item if isinstance(item, dict) else {"text": item} for item in items]
    header = list(dict.fromkeys(key for record in records for key in record))
    return Table(header, [[record.get(key) for key in header] for record in records])

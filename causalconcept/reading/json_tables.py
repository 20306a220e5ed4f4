"""JSON and JSON Lines, in the shapes that pandas and APIs give them."""

import json
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import Any

from causalconcept.errors import InputError
from causalconcept.reading import limits
from causalconcept.reading.table import Table

# Numbers stay as they were written, in case they are texts.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


def read_json(text: str, source: str) -> Table:
    """Read one document or many in a row, whatever the file is called."""
    documents: list[Any] = []
    place = 0
    try:
        while (place := _skip_space(text, place)) < len(text) and len(documents) <= limits.MAX_ROWS:
            document, place = _DECODER.raw_decode(text, place)
            documents.append(document)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {error.lineno} of {source} is not valid JSON ({error.msg}); correct it."
        ) from error
    return _table_of_document(documents[0]) if len(documents) == 1 else table_of_records(documents)


def _skip_space(text: str, place: int) -> int:
    while place < len(text) and (text[place].isspace() or text[place] == "\ufeff"):
        place += 1
    return place


def _table_of_document(document: Any) -> Table:
    """A list of records, or one of the ways in which pandas and APIs wrap one."""
    if not isinstance(document, dict):
        return table_of_records(document if isinstance(document, list) else [document])
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if {"columns", "data"} <= lists.keys():
        return Table([str(name) for name in lists["columns"]], list(map(list, lists["data"])))
    wrapped = [value for value in lists.values() if value and isinstance(value[0], dict)]
    if len(wrapped) == 1:
        return table_of_records(wrapped[0])
    if lists and len(lists) == len(document):
        return table_of_columns(lists)
    if document and all(isinstance(value, dict) for value in document.values()):
        inner = next(iter(document.values()))
        if all(map(str.isdigit, inner)):
            return table_of_columns({key: map(value.get, inner) for key, value in document.items()})
        return table_of_records(list(document.values()))
    return table_of_records([document])


def table_of_columns(columns: Mapping[str, Iterable[Any]]) -> Table:
    return Table(list(columns), list(map(list, zip_longest(*columns.values()))))


def table_of_records(items: list[Any]) -> Table:
    records = [item if isinstance(item, dict) else {"text": item} for item in items]
    header = list(dict.fromkeys(key for record in records for key in record))
    return Table(header, [[record.get(key) for key in header] for record in records])

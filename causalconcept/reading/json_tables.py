"""Reading JSON and JSON Lines, including pandas' orientations and records nested in an object."""

import json
import re
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from causalconcept.errors import InputError
from causalconcept.reading import limits
from causalconcept.reading.columns import has_text_name
from causalconcept.reading.table import RawTable, listed

_START = re.compile(r"[^\s\ufeff]")


def read_json(text: str, source: str, split: str | None) -> RawTable:
    """Read one JSON document or a sequence of them. `split` is the key of the list to read."""
    # Numbers stay as they were written, in case they are texts.
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=str, strict=False, object_pairs_hook=partial(_object, source)
    )
    documents: list[Any] = []
    offset = 0
    try:
        while (start := _START.search(text, offset)) and len(documents) <= limits.MAX_ROWS:
            document, offset = decoder.raw_decode(text, start.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {error.lineno} of {source} is not valid JSON ({error.msg}); correct it."
        ) from error
    if len(documents) == 1:
        return _table_of_document(documents[0], source, split)
    return table_of_records(documents)


def table_of_records(items: list[Any]) -> RawTable:
    records = [item if isinstance(item, dict) else {"text": item} for item in items]
    header = list(dict.fromkeys(key for record in records for key in record))
    return RawTable(header, [[record.get(key) for key in header] for record in records])


def _object(source: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object, and refuse duplicate keys."""
    if len(found := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(
            f"An object in {source} has the key '{key[:40]}' twice, so one value would be lost; "
            "give each its own key or record."
        )
    return found


def _table_of_document(document: Any, source: str, split: str | None) -> RawTable:
    """A list of records, or one of the ways in which pandas and APIs wrap one."""
    if not isinstance(document, dict):
        return table_of_records(document if isinstance(document, list) else [document])
    if all(isinstance(document.get(key), list) for key in ("columns", "data")):
        return RawTable(list(map(str, document["columns"])), list(map(list, document["data"])))
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    if not (split or any(isinstance(items[0], dict) for items in lists.values())):
        if has_text_name([key for key, value in document.items() if isinstance(value, str)]):
            return table_of_records([document])
        if len(set(map(len, lists.values()))) == 1:
            return RawTable(list(lists), list(map(list, zip(*lists.values(), strict=True))))
    if lists:
        keys = [split] if split else list(lists)
        if len(keys) > 1 or keys[0] not in lists:
            raise InputError(
                f"{source} has the lists {listed(list(lists), ' and ')}; name the one to read with "
                "--split, or save its rows as one list of records."
            )
        return replace(table_of_records(lists[keys[0]]), notes=(f"from the list '{keys[0]}'",))
    values = list(document.values())
    if not (values and all(isinstance(value, dict) for value in values)):
        return table_of_records([document])
    inner = list(dict.fromkeys(key for value in values for key in value))
    if all(map(str.isdigit, inner)) or has_text_name(list(document)):
        return RawTable(list(document), [[value.get(key) for value in values] for key in inner])
    return table_of_records(values)

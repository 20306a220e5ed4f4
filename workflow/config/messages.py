"""What is wrong with a config, as one sentence that names the key and the fix."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

_WANTED = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "string": "text",
    "bool": "true or false",
    "list": "a list",
    "dict": "a mapping such as {key: value}",
    "model": "a mapping such as {key: value}",
}
_LIMITS = {
    "ge": "{} or more",
    "le": "{} or less",
    "gt": "more than {}",
    "min_length": "a list of {} or more",
    "max_length": "a list of {} or fewer",
    "multiple_of": "a multiple of {}",
    "expected": "one of {}",
}


def suggest(name: str, known: Iterable[str]) -> str:
    known = list(known)
    if close := get_close_matches(name, known, 1):
        return f"did you mean '{close[0]}'?"
    return f"choose from {', '.join(known)}." if known else "remove it."


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    return f"There is no {what} '{name}'; {suggest(name.rpartition('.')[2], known)}"


def sentence(errors: ValidationError, schema: type[BaseModel]) -> str:
    # A misspelt key comes first, as it is often the cause of the other errors.
    error = min(errors.errors(), key=lambda error: error["type"] != "extra_forbidden")
    kind, limits = error["type"], error.get("ctx", {})
    # pydantic adds marks of its own for a mapping's keys and for the branches of a union.
    path = [part for part in error["loc"] if isinstance(part, str) and not _is_mark(part)]
    key = ".".join(path)
    if kind == "extra_forbidden":
        return unknown("config key", key, _keys_at(schema, path[:-1]))
    if kind == "missing":
        parent = ".".join(path[:-1])
        return f"The config key '{parent}' lacks {path[-1]}; add that, or correct the key's name."
    if kind == "value_error":
        problem = str(limits["error"])
        return f"The config key '{key}' {problem}{'' if problem[-1] in '.?' else '.'}"
    return f"The config key '{key}' cannot be {error['input']!r}; give {_wanted(kind, limits)}."


def _is_mark(part: str) -> bool:
    return part.endswith("]") or part.startswith("constrained-")


def _wanted(kind: str, limits: dict[str, Any]) -> str:
    if pattern := limits.get("pattern"):
        return "a name in lower case letters, digits and _" if "_" in pattern else "one word"
    for name in limits.keys() & _LIMITS.keys():
        return _LIMITS[name].format(str(limits[name]).replace("'", "").removesuffix(".0"))
    return _WANTED.get(kind.partition("_")[0], "another value")


def _keys_at(schema: type[BaseModel], path: list[str]) -> list[str]:
    parts = iter(path)
    for part in parts:
        annotation = schema.model_fields[part].annotation
        if get_origin(annotation) is dict:
            next(parts, None)  # the entry's own name
        schema = next(_sections(annotation))
    return [field.alias or name for name, field in schema.model_fields.items()]


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _sections(inner)

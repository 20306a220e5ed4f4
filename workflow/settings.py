"""A run's settings: paper.yaml, then the scale's file, then `--config`, checked before any job."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError, validators

from causalconcept.errors import InputError
from workflow.sources import ROOT, class_fields

Settings = dict[str, Any]
SCALES = ("paper", "cpu", "smoke")
_LISTS = ("p_cor", "layers", "concept_counts")
_TEXT_KEYS = {"data_dir", "answers", "revision", "prefix", "label", "labels", "checkpoint"}
_TEXT_KEYS |= {"word", "decoy", "target"}
_WORDS = {"null": None, "none": None, "true": True, "false": False}
_KINDS = {
    "integer": "a whole number",
    "number": "a number",
    "string": "text",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping such as {key: value}",
    "null": "null",
}
# By default 3.0 passes as an integer, and NaN as a number within any range.
_Validator = validators.extend(
    Draft202012Validator,
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine_many(
        {
            "integer": lambda _, value: type(value) is int,
            "number": lambda _, value: type(value) in (int, float) and math.isfinite(value),
        }
    ),
)


def merge(base: Settings, changes: Settings) -> Settings:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both else value
    return merged


def load_settings(scale: str, overrides: Settings) -> Settings:
    if scale not in SCALES:
        raise InputError(f"There is no scale '{scale}'; choose smoke, cpu or paper.")
    changes = _typed(overrides, "")
    for key in _LISTS:
        if key in changes and not isinstance(changes[key], list):
            changes[key] = [changes[key]]
    settings = merge(_read("config/paper.yaml"), _read(f"config/{scale}.yaml"))
    settings = merge(settings, {**changes, "scale": scale})
    schema = _read("workflow/schemas/config.schema.yaml")
    for stage in ("evidence", "socrat"):
        schema["properties"][stage] = _read(f"workflow/schemas/{stage}.schema.yaml")
    errors = _Validator(schema).iter_errors(settings)
    # A misspelt key comes first, as it is often the cause of the other errors.
    if error := min(errors, key=lambda e: e.validator != "additionalProperties", default=None):
        raise InputError(_sentence(error))
    _check_references(settings)
    _check_evidence(settings)
    return settings


def all_methods(settings: Settings) -> Settings:
    # The records of the paper's stage have no settings for the other.
    evidence = settings.get("evidence", {})
    return settings["methods"] | evidence.get("methods", {}) | evidence.get("side_methods", {})


def all_variants(settings: Settings) -> Settings:
    """The changed forms of CausalConcept."""
    return settings["ablations"] | settings.get("evidence", {}).get("maskings", {})


def label(settings: Settings, name: str) -> str:
    """How a data set, model, method or variant is written for a reader."""
    edits = settings.get("evidence", {}).get("edits", {})
    groups = (settings["datasets"], settings["models"], edits, all_methods(settings))
    for group in (*groups, all_variants(settings)):
        if group.get(name):
            return group[name]["label"]
    kind, _, p_cor = name.partition("_")
    if kind in ("shapes", "planted"):
        return f"{'Shapes' if kind == 'shapes' else 'Planted text'}, p_cor {p_cor}"
    return {"yelp_hat": "Yelp-HAT", "shortcut": "Shortcut"}[name]


def _read(name: str) -> Settings:
    return yaml.safe_load((ROOT / name).read_text(encoding="utf-8"))


def _typed(value: Any, key: str) -> Any:
    """Snakemake leaves whatever is nested in `--config` as text, and reads data_dir=7 as 7."""
    if isinstance(value, dict):
        return {name: _typed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_typed(item, key) for item in value]
    if key in _TEXT_KEYS:
        return None if value in (None, "null") else str(value)
    if not isinstance(value, str):
        return value
    for number in (int, float):
        try:
            return number(value)
        except ValueError:
            continue
    return _WORDS.get(value.lower(), value)


def _unknown(what: str, name: str, known: Iterable[str]) -> str:
    known = list(known)
    close = get_close_matches(name.rpartition(".")[2], known, 1)
    fix = f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(known)}."
    return f"There is no {what} '{name}'; {fix if known else 'remove it.'}"


def _sentence(error: ValidationError) -> str:
    path = [part for part in error.absolute_path if isinstance(part, str)]
    key, value, rule = ".".join(path), error.instance, error.validator_value
    match error.validator:
        case "additionalProperties":
            known = error.schema["properties"]
            extra = next(str(name) for name in value if name not in known)
            return _unknown("config key", ".".join([*path, extra]), known)
        case "required":
            missing = ", ".join(name for name in rule if name not in value)
            return f"The config key '{key}' lacks {missing}; add that, or correct the key's name."
        case "enum":
            wanted = f"one of {', '.join(rule)}"
        case "type":
            wanted = " or ".join(_KINDS[kind] for kind in ([rule] if type(rule) is str else rule))
        case "minimum" | "maximum" if {"minimum", "maximum"} <= error.schema.keys():
            wanted = f"a value from {error.schema['minimum']} to {error.schema['maximum']}"
        case _:
            wanted = {
                "minimum": f"{rule} or more",
                "maximum": f"{rule} or less",
                "exclusiveMinimum": f"more than {rule}",
                "minItems": f"a list of {rule} or more",
                "uniqueItems": "a list without repeats",
                "multipleOf": f"a multiple of {rule}",
                "pattern": "a name in lower case letters, digits and _"
                if "_" in str(rule)
                else "one word",
            }[error.validator]
    return f"The config key '{key}' cannot be {value!r}; give {wanted}."


def _check_references(settings: Settings) -> None:
    datasets, methods = settings["datasets"], all_methods(settings)
    for role in ("sentiment_data", "topic_data"):
        if settings[role] not in datasets:
            raise InputError(_unknown("data set", settings[role], datasets))
    depth = settings["models"]["bert"]["layer"]
    if max(settings["layers"]) > depth:
        raise InputError(
            f"BERT has no layer {max(settings['layers'])}; give layers from 1 to {depth}."
        )
    chosen = [(name, method.get("options", {})) for name, method in methods.items()]
    chosen += [("causalconcept", one["options"]) for one in all_variants(settings).values()]
    for models in (settings["models"], *(one.get("models", {}) for one in datasets.values())):
        for model in models.values():
            chosen += model.get("method_options", {}).items()
    for name, options in chosen:
        if name not in methods:
            raise InputError(_unknown("method", name, methods))
        fields = class_fields(methods[name]["class"])
        if fields is None:
            raise InputError(
                f"The class {methods[name]['class']} of the method '{name}' is not in the "
                "project; name it as baselines.FILE.CLASS."
            )
        for option in options:
            if option not in fields:
                raise InputError(_unknown(f"{name} option", option, fields))


def _check_evidence(settings: Settings) -> None:
    evidence, shortcut = settings["evidence"], settings["evidence"]["shortcut"]
    names = [*settings["methods"], *evidence["methods"]]
    if evidence["default_method"] not in names:
        raise InputError(_unknown("method", evidence["default_method"], names))
    names += [*evidence["side_methods"], *settings["ablations"], *evidence["maskings"]]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The config has two methods called '{twice[0]}'; rename one.")
    labels = settings["datasets"][settings["topic_data"]]["labels"]
    if shortcut["target"] not in labels:
        raise InputError(_unknown("label for the shortcut", shortcut["target"], labels))
    words = {shortcut["word"], shortcut["decoy"]}
    if len(words) < 2 or not all(word.isalpha() and word.islower() for word in words):
        raise InputError("The shortcut's word and decoy must be two words in lower case.")
    depth = settings["models"]["encoder"]["layer"]
    if evidence["encoder_layer"] > depth:
        raise InputError(f"The encoder has {depth} layers; lower evidence.encoder_layer.")

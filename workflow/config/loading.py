"""Load a config: paper.yaml, then the scale's file, then the user's overrides."""

import json
import sys
from copy import deepcopy
from functools import cache
from typing import Any, TypeVar, get_args

import yaml
from pydantic import ValidationError

from causalconcept.errors import InputError
from workflow import ROOT
from workflow.config.fields import Json, merge
from workflow.config.messages import sentence
from workflow.config.schema import Config, Scale

C = TypeVar("C", bound=Config)
SCALES = get_args(Scale)
# Under these keys, "none" is a word like any other.
_WORD_KEYS = ("label", "prefix", "word")
# The settings of the retired F1 experiments. Stored records have them.
_RETIRED = (
    *("default_method", "encoder_layer", "encoder_budget", "planted", "shortcut", "edits"),
    *("effect_rows.planted", "effect_rows.shortcut", "thresholds.shortcut_followed"),
)


def load(schema: type[C], scale: str, overrides: Json) -> C:
    """Return the checked config, or raise `InputError` with its first fault."""
    if scale not in SCALES:
        raise InputError(f"There is no scale '{scale}'; choose smoke, cpu or paper.")
    changes = {**_parse_nulls(overrides, ""), "scale": scale}
    if retired := _pop_retired(changes):
        print(f"Warning: These config keys are retired: {', '.join(retired)}.", file=sys.stderr)
    config = _validate(schema, merge(merge(_read("paper"), _read(scale)), changes))
    config.check()
    return config


def recorded(schema: type[C], settings: Json) -> C:
    """Return the config in a stage's plan, which leaves out the keys of other stages."""
    whole = _read("paper") | deepcopy(settings)
    _pop_retired(whole)
    # That engine was the stacked one, replayed as a CUDA graph.
    whole = json.loads(json.dumps(whole).replace('"engine": "cuda_graph"', '"engine": "stacked"'))
    return _validate(schema, {key: whole[key] for key in whole if key in schema.model_fields})


@cache
def _read(scale: str) -> Json:
    return yaml.safe_load((ROOT / "config" / f"{scale}.yaml").read_text(encoding="utf-8"))


def _validate(schema: type[C], settings: Json) -> C:
    try:
        return schema.model_validate(settings)
    except ValidationError as errors:
        raise InputError(sentence(errors, schema)) from None


def _pop_retired(settings: Json) -> list[str]:
    found = []
    for path in _RETIRED:
        *parents, key = f"evidence.{path}".split(".")
        section: Any = settings
        for parent in parents:
            section = section.get(parent) if isinstance(section, dict) else None
        if isinstance(section, dict) and key in section:
            del section[key]
            found.append(f"evidence.{path}")
    return found


def _parse_nulls(value: Any, key: str) -> Any:
    """Snakemake leaves whatever is nested in `--config` as text."""
    if isinstance(value, dict):
        return {name: _parse_nulls(item, name) for name, item in value.items()}
    nulls = ("null",) if key in _WORD_KEYS else ("null", "none")
    return None if isinstance(value, str) and value.lower() in nulls else value

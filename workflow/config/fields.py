"""The base class of the config's sections, and the kinds of value that they share."""

from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")
Json = dict[str, Any]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    def dump(self, *left_out: str) -> Json:
        """Return the keys that were set, as JSON. Jobs are told this, and records keep it."""
        return self.model_dump(
            mode="json", by_alias=True, exclude_unset=True, exclude=set(left_out)
        )

    def require(self, *keys: str) -> None:
        if missing := [key for key in keys if getattr(self, key) is None]:
            raise ValueError(f"lacks {' and '.join(missing)}; add that")


def merge(base: Json, changes: Json) -> Json:
    """Lay `changes` over `base`, mapping by mapping."""
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both else value
    return merged


def _without_repeats(values: list[T]) -> list[T]:
    if len(set(values)) < len(values):
        raise ValueError(f"cannot be {values}; give a list without repeats")
    return values


def _parse_scalar(value: Any) -> Any:
    """Snakemake leaves whatever is nested in `--config` as text."""
    if isinstance(value, list):
        return list(map(_parse_scalar, value))
    if not isinstance(value, str):
        return value
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return {"true": True, "false": False}.get(value.lower(), value)


Name = Annotated[str, Field(pattern="^[a-z][a-z0-9_]*$")]
Count = Annotated[int, Field(ge=1)]
TwoOrMore = Annotated[int, Field(ge=2)]
Whole = Annotated[int, Field(ge=0)]
Resamples = Annotated[int, Field(ge=40)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, le=1)]
# The value of a key that only a method's class or a model's family knows.
Untyped = Annotated[Any, BeforeValidator(_parse_scalar)]
Some = Annotated[list[T], Field(min_length=1)]
Distinct = Annotated[
    list[T],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    AfterValidator(_without_repeats),
]
Sweep = Annotated[Distinct[T], Field(min_length=1)]
# YAML reads an unquoted yes or no as a truth value.
_Label = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is bool else value)]
Labels = Annotated[Distinct[_Label], Field(min_length=2)]

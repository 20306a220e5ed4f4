"""Frozen concepts as one safetensors file, with no pickle."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from causalconcept.concepts.contract import Concepts

# Format 1 has other names for these fields.
_STORED_AS = {"erasure_directions": "levers"}


def named_tensors(holder: Any, prefix: str = "") -> dict[str, Tensor]:
    """Every field of a dataclass, and of the dataclasses in it, as a tensor."""
    tensors: dict[str, Tensor] = {}
    for field in fields(holder):
        value, name = getattr(holder, field.name), prefix + _STORED_AS.get(field.name, field.name)
        if is_dataclass(value):
            tensors |= named_tensors(value, f"{name}.")
        else:
            exact = torch.float64 if isinstance(value, float) else None
            tensors[name] = torch.as_tensor(value, dtype=exact)
    return tensors


def save_concepts(concepts: Concepts, path: Path) -> None:
    tensors = named_tensors(concepts)
    save_file({name: value.detach().contiguous().clone() for name, value in tensors.items()}, path)


def load_concepts(kind: type[Concepts], path: Path, device: str = "cpu") -> Concepts:
    return rebuild(kind, load_file(path, device), "")


def rebuild(kind: Any, tensors: dict[str, Tensor], prefix: str) -> Any:
    hints, values = get_type_hints(kind), {}
    for field in fields(kind):
        hint, name = hints[field.name], prefix + _STORED_AS.get(field.name, field.name)
        if is_dataclass(hint):
            values[field.name] = rebuild(hint, tensors, f"{name}.")
        else:
            values[field.name] = tensors[name] if hint is Tensor else tensors[name].tolist()
    return kind(**values)

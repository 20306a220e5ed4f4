"""Saving and loading concepts as one safetensors file, without pickle."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from causalconcept.concepts.contract import Concepts
from causalconcept.concepts.gates import Gates
from causalconcept.concepts.token_sets import TokenSets

# Field name -> its key in stored files.
_STORED_AS = {"erasure_directions": "levers"}


def named_tensors(instance: Any, prefix: str = "") -> dict[str, Tensor]:
    """Flatten a nested dataclass into a state dict.

    Args:
        instance: A dataclass of tensors, numbers, lists of numbers and such dataclasses.
        prefix: Prepended to every key.
    """
    tensors: dict[str, Tensor] = {}
    for field in fields(instance):
        value, name = getattr(instance, field.name), prefix + _STORED_AS.get(field.name, field.name)
        if is_dataclass(value):
            tensors |= named_tensors(value, f"{name}.")
        elif isinstance(value, dict):
            for key, item in value.items():
                tensors |= named_tensors(item, f"{name}.{key}.")
        else:
            dtype = torch.float64 if isinstance(value, float) else None
            tensors[name] = torch.as_tensor(value, dtype=dtype)
    return tensors


def save_concepts(concepts: Concepts, path: Path) -> None:
    """Save concepts as safetensors.

    Args:
        concepts: The concepts, which must be a dataclass.
        path: The file to write.
    """
    tensors = named_tensors(concepts)
    save_file({name: value.detach().contiguous().clone() for name, value in tensors.items()}, path)


def load_concepts(kind: type[Concepts], path: Path, device: str = "cpu") -> Concepts:
    """Load the concepts that `save_concepts` wrote.

    Args:
        kind: Their class: the method's `concepts_class`.
        path: The file to read.
        device: Where to put the tensors.
    """
    return rebuild(kind, load_file(path, device), "")


def rebuild(kind: Any, tensors: dict[str, Tensor], prefix: str) -> Any:
    """Rebuild a nested dataclass from a state dict; the inverse of `named_tensors`.

    Args:
        kind: The dataclass.
        tensors: The state dict.
        prefix: The prefix of this dataclass's keys.
    """
    # Knockout's concepts are plain gates on images, and in explainers of format 1.
    if kind is TokenSets and f"{prefix}weights" in tensors:
        kind = Gates
    hints, values = get_type_hints(kind), {}
    for field in fields(kind):
        hint, name = hints[field.name], prefix + _STORED_AS.get(field.name, field.name)
        if is_dataclass(hint):
            values[field.name] = rebuild(hint, tensors, f"{name}.")
        else:
            values[field.name] = tensors[name] if hint is Tensor else tensors[name].tolist()
    return kind(**values)

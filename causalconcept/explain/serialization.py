"""Saving and loading an explainer as JSON and safetensors. docs/python.md gives the format."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from causalconcept import __version__
from causalconcept.attribution.scoring import ConceptScorer
from causalconcept.concepts.context_gates import ContextGates
from causalconcept.concepts.storage import named_tensors, rebuild
from causalconcept.errors import InputError
from causalconcept.explain.fitting import METHODS, Fit
from causalconcept.models.fingerprints import Identity
from causalconcept.models.setup import Setup
from causalconcept.models.wrapped import WrappedModel
from causalconcept.results import Concept, Effect
from causalconcept.writing.files import json_bytes

FORMAT = 2
FOLDER, SETTINGS, TENSORS = "explainer", "explainer.json", "tensors.safetensors"
_ON_CPU = ("thresholds", "floors", "support")


@dataclass(frozen=True)
class Saved:
    """The validated contents of an explainer's folder."""

    model: str
    identity: Identity
    setup: Setup
    stored: dict[str, Any]
    tensors: dict[str, torch.Tensor]

    def fit(self, device: str) -> Fit:
        """Rebuild the fitted state on `device`."""
        stored = self.stored
        tensors = {key: tensor.to(device) for key, tensor in self.tensors.items()}
        scorer = ConceptScorer(
            rebuild(METHODS[stored["method"]].concepts_class, tensors, "concepts."),
            tensors["mean"],
            tensors["order"].tolist(),
            above={
                layer: rebuild(ContextGates, tensors, f"above.{layer}.")
                for layer in stored.get("layers_above", [])
            },
            **{name: self.tensors[name] for name in _ON_CPU},
        )
        concepts = ({"layer": self.setup.layer} | concept for concept in stored["concepts"])
        return Fit(
            stored["method"],
            stored["seed"],
            stored["texts"],
            scorer,
            [
                _from_dict(Concept, concept | {"effect": _from_dict(Effect, concept["effect"])})
                for concept in concepts
            ],
            _from_dict(Effect, stored["control"]),
            stored["cautions"],
            stored.get("word_scores", Fit.word_scores),
        )


def explainer_files(wrapped: WrappedModel, fit: Fit) -> dict[str, bytes]:
    """Serialize an explainer, and return the files' contents by name."""
    tensors = {
        name: tensor.cpu().contiguous().clone()
        for name, tensor in named_tensors(fit.scorer).items()
    }
    content = safetensors.torch.save(tensors)
    stored = {
        "format": FORMAT,
        "version": __version__,
        "model": wrapped.name,
        "fingerprint": wrapped.identity.fingerprint,
        "behaviour": wrapped.identity.behaviour,
        "setup": asdict(wrapped.setup),
        "method": fit.method,
        "seed": fit.seed,
        "texts": fit.texts,
        "concepts": [asdict(concept) for concept in fit.concepts],
        "control": asdict(fit.control),
        "cautions": fit.cautions,
        "word_scores": fit.word_scores,
        "layers_above": list(fit.scorer.above),
    }
    stored["checksum"] = _checksum(stored, content)
    return {SETTINGS: json_bytes(stored), TENSORS: content}


def read_saved(folder: Path) -> Saved:
    """Read and validate an explainer, from its own folder or the report's folder above it."""
    if not (folder / SETTINGS).is_file() and (folder / FOLDER).is_dir():
        folder = folder / FOLDER
    if not (folder / SETTINGS).is_file():
        raise InputError(f"{folder} has no {SETTINGS}; give the folder that explain wrote.")
    damaged = InputError(f"The explainer in {folder} is damaged; restore a copy or fit it again.")
    try:
        stored = json.loads((folder / SETTINGS).read_bytes())
        newer, content = stored["format"] > FORMAT, b""
        if not newer:
            content = (folder / TENSORS).read_bytes()
    except (ValueError, KeyError, TypeError, RecursionError, FileNotFoundError) as error:
        raise damaged from error
    if newer:
        raise InputError(
            f"The explainer in {folder} has format {stored['format']}, and this version reads up "
            f"to {FORMAT}; upgrade causalconcept."
        )
    intact = stored.get("checksum") == _checksum(stored, content)
    if not (intact and isinstance(stored.get("model"), str)):
        raise damaged
    if stored["method"] not in METHODS:
        raise InputError(f"The explainer in {folder} is of a newer method; upgrade causalconcept.")
    setup: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in stored["setup"].items()
    }
    tensors = safetensors.torch.load(content)
    identity = Identity(stored["fingerprint"], stored.get("behaviour"))
    return Saved(stored["model"], identity, _from_dict(Setup, setup), stored, tensors)


def _from_dict(kind: Any, stored: dict[str, Any]) -> Any:
    """Build a dataclass, ignoring unknown keys. A key that must not be ignored bumps `FORMAT`."""
    known = {field.name for field in fields(kind)}
    return kind(**{key: value for key, value in stored.items() if key in known})


def _checksum(stored: dict[str, Any], tensors: bytes) -> str:
    """Hash both files, except for the model's path, which a user may edit."""
    checked = {key: value for key, value in stored.items() if key not in ("checksum", "model")}
    return hashlib.sha256(json.dumps(checked, sort_keys=True).encode() + tensors).hexdigest()

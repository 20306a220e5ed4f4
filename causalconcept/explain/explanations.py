"""The explanations of a set of texts, and their output files."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, overload

from causalconcept.cue_results import Check, Cue
from causalconcept.explain.audit import Audit
from causalconcept.explain.fitting import Fit
from causalconcept.explain.serialization import FOLDER, explainer_files
from causalconcept.models.predictor import Predictor
from causalconcept.models.wrapped import WrappedModel
from causalconcept.models.wrappers import unwrap
from causalconcept.report import console, page
from causalconcept.results import Concept, Explanation
from causalconcept.writing.destinations import EXPLAIN
from causalconcept.writing.files import json_bytes
from causalconcept.writing.results import write_together

# JSON does not escape these, but some JSON Lines readers treat them as line breaks.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


class Explanations(Sequence[Explanation]):
    """A sequence with one `Explanation` for each text that is not empty, in input order.

    `Explainer.explain` returns it.

    Attributes:
        skipped: How many texts were empty.
        cut: How many were too long, and were truncated.
    """

    def __init__(
        self,
        model: Predictor,
        fit: Fit | None,
        items: list[Explanation],
        skipped: int,
        audit: Audit,
    ) -> None:
        self._model, self._fit, self._audit = model, fit, audit
        self._items = sorted(items, key=lambda item: item.row)
        self.skipped = skipped
        self.cut = sum(item.cut for item in items)

    @overload
    def __getitem__(self, index: int) -> Explanation: ...
    @overload
    def __getitem__(self, index: slice) -> list[Explanation]: ...
    def __getitem__(self, index: int | slice) -> Explanation | list[Explanation]:
        return self._items[index]

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return f"<Explanations of {len(self)} texts>"

    def __str__(self) -> str:
        parts, fit = [console.audit_overview(**self._findings())], self._fit
        parts += [console.overview(self.concepts, fit.control, fit.cautions)] if fit else []
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        return page.notebook_texts(self._findings(), self._items)

    @property
    def concepts(self) -> list[Concept]:
        """The explainer's concepts, each with its `share` of these texts."""
        counts = Counter(concept.id for item in self._items for concept in item.concepts)
        return [
            replace(concept, share=round(counts[concept.id] / max(1, len(self)), 6))
            for concept in (self._fit.concepts if self._fit else ())
        ]

    @property
    def cues(self) -> list[Cue]:
        """The cues that the model relies on most in these texts. They are found on first use."""
        return list(self._cues[0])

    @property
    def checks(self) -> list[Check]:
        """The edits that should change no prediction, failures first. They run on first use."""
        return list(self._checks[0])

    @cached_property
    def _cues(self) -> tuple[list[Cue], str | None]:
        return self._audit.cues(self._model, self._items)

    @cached_property
    def _checks(self) -> tuple[list[Check], str | None]:
        return self._audit.checks(self._model, self._items)

    def _findings(self) -> dict[str, Any]:
        notes = list(dict.fromkeys(filter(None, (self._checks[1], self._cues[1]))))
        trainable = self._fit is not None
        return {"checks": self.checks, "cues": self.cues, "notes": notes, "trainable": trainable}

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, cues.json, concepts.json, explanations.jsonl and any explainer.

        Args:
            folder: Where to write. It replaces an earlier result whole, and no other file.

        Returns:
            The report's path.

        Raises:
            InputError: If a file of one of those names is not an earlier result, or was changed.
        """
        summary, model = self._summary(), self._model
        found = {"cues": list(map(asdict, self.cues)), "note": self._cues[1]}
        found |= {"checks": list(map(asdict, self.checks)), "checks_note": self._checks[1]}
        files = {
            "report.html": [page.report(summary, self._findings(), self._items).encode()],
            "cues.json": [json_bytes(found)],
            "concepts.json": [json_bytes(summary)],
            "explanations.jsonl": self._lines(),
        }
        if self._fit and isinstance(model, WrappedModel):
            saved = explainer_files(model, self._fit)
            files |= {f"{FOLDER}/{name}": [content] for name, content in saved.items()}
        write_together(Path(folder), files, replacing=EXPLAIN)
        return Path(folder, "report.html")

    def _summary(self) -> dict[str, Any]:
        model, fit = self._model, self._fit
        split = model if isinstance(model, WrappedModel) else None
        name = split and (split.name or type(unwrap(split.original)).__name__)
        return {
            "model": name or model.display_name,
            "layer": split and split.setup.layer,
            "method": fit and fit.method,
            "seed": self._audit.seed,
            "labels": list(model.labels),
            "max_length": split and split.setup.max_length,
            "texts": len(self),
            "fitted_texts": fit.texts if fit else 0,
            "skipped": self.skipped,
            "cut": self.cut,
            "cautions": fit.cautions if fit else [],
            "control": fit and asdict(fit.control),
            "concepts": [asdict(concept) for concept in self.concepts],
        }

    def _lines(self) -> Iterator[bytes]:
        for item in self._items:
            fields = vars(item) | {"concepts": [vars(concept) for concept in item.concepts]}
            yield f"{json.dumps(fields, ensure_ascii=False).translate(_LINE_BREAKS)}\n".encode()

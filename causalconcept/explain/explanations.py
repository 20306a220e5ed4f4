"""The explanations of a set of texts, and their output files."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import overload

from causalconcept.cue_results import Cue
from causalconcept.errors import InputError
from causalconcept.explain.fitting import Fit
from causalconcept.explain.serialization import FOLDER, explainer_files
from causalconcept.models.wrapped import WrappedModel
from causalconcept.models.wrappers import unwrap
from causalconcept.reading.limits import MIN_TEXTS
from causalconcept.report import console, page
from causalconcept.results import Concept, Explanation
from causalconcept.shortcuts.search import find_cues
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
        self, wrapped: WrappedModel, fit: Fit, items: list[Explanation], skipped: int
    ) -> None:
        self._wrapped, self._fit = wrapped, fit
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
        concepts = console.overview(self.concepts, self._fit.control, self._fit.cautions)
        return f"{console.cue_overview(*self._search)}\n\n{concepts}"

    def _repr_html_(self) -> str:
        return page.notebook_texts(self._items)

    @property
    def concepts(self) -> list[Concept]:
        """The explainer's concepts, each with its `share` of these texts."""
        counts = Counter(concept.id for item in self._items for concept in item.concepts)
        return [
            replace(concept, share=round(counts[concept.id] / max(1, len(self)), 6))
            for concept in self._fit.concepts
        ]

    @property
    def cues(self) -> list[Cue]:
        """The cues that the model relies on most in these texts. They are found on first use."""
        return list(self._search[0])

    @cached_property
    def _search(self) -> tuple[list[Cue], str | None]:
        """The cues, and if there are none, a note that says why."""
        if len({(item.text, item.text_pair) for item in self._items}) < MIN_TEXTS:
            return [], f"Cues need at least {MIN_TEXTS} different texts, and better some hundreds."
        try:
            cues = find_cues(self._wrapped, self._items, self._fit.seed)
        except InputError as error:
            return [], f"No cues were looked for, as an edited text was refused: {error}"
        return cues, None if cues else "No word, phrase or mark moves the model on its own."

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, cues.json, concepts.json, explanations.jsonl and the explainer.

        Args:
            folder: Where to write. It replaces an earlier result whole, and no other file.

        Returns:
            The report's path.

        Raises:
            InputError: If a file of one of those names is not an earlier result, or was changed.
        """
        summary, (cues, note) = self._summary(), self._search
        saved = explainer_files(self._wrapped, self._fit)
        files = {
            "report.html": [page.report(summary, cues, note, self._items).encode()],
            "cues.json": [json_bytes({"cues": list(map(asdict, cues)), "note": note})],
            "concepts.json": [json_bytes(summary)],
            "explanations.jsonl": self._lines(),
            **{f"{FOLDER}/{name}": [content] for name, content in saved.items()},
        }
        write_together(Path(folder), files)
        return Path(folder, "report.html")

    def _summary(self) -> dict[str, object]:
        wrapped, fit = self._wrapped, self._fit
        return {
            "model": wrapped.name or type(unwrap(wrapped.original)).__name__,
            "layer": wrapped.setup.layer,
            "method": fit.method,
            "seed": fit.seed,
            "labels": list(wrapped.labels),
            "max_length": wrapped.setup.max_length,
            "texts": len(self),
            "fitted_texts": fit.texts,
            "skipped": self.skipped,
            "cut": self.cut,
            "cautions": fit.cautions,
            "control": asdict(fit.control),
            "concepts": [asdict(concept) for concept in self.concepts],
        }

    def _lines(self) -> Iterator[bytes]:
        for item in self._items:
            fields = vars(item) | {"concepts": [vars(concept) for concept in item.concepts]}
            yield f"{json.dumps(fields, ensure_ascii=False).translate(_LINE_BREAKS)}\n".encode()

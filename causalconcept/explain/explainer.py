"""The library's entry point. docs/python.md is its reference."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import torch
from torch import nn

from causalconcept.errors import InputError, check_whole
from causalconcept.explain import applying, fitting, saving
from causalconcept.explain.cautions import UNTRAINED
from causalconcept.explain.erasing import erasing_copy
from causalconcept.explain.explanations import Explanations
from causalconcept.models.wrapped import Model, Setup, WrappedModel, wrap_model
from causalconcept.reading.labels import match_labels
from causalconcept.reading.limits import MAX_CONCEPTS, MIN_TEXTS
from causalconcept.reading.rows import Parts, Row, Text, is_empty, number_rows, read_texts
from causalconcept.report import console, page
from causalconcept.results import Concept, Effect, Explanation
from causalconcept.writing.files import write_together


class Explainer:
    """Concepts that one classifier relies on. Make one with `fit` or `load`."""

    def __init__(self, wrapped: WrappedModel, fit: fitting.Fit) -> None:
        self._wrapped, self._fit = wrapped, fit
        self._explanations: Explanations | None = None

    @classmethod
    def fit(
        cls,
        model: Model,
        texts: Iterable[Text],
        labels: Iterable[Any] | None = None,
        *,
        tokenizer: Any = None,
        layer: int | str | None = None,
        n_concepts: int = 10,
        method: str = "reliance",
        prompt: str | None = None,
        label_words: Sequence[str] | None = None,
        label_names: Sequence[str] | None = None,
        multi_label: bool = False,
        max_length: int | None = None,
        batch_size: int | None = None,
        device: str | None = None,
        seed: int = 0,
        trust_remote_code: bool = False,
    ) -> Self:
        """Find and rank the concepts, and explain `texts` with them.

        `model` is a hub id, a folder or a torch module, which is never changed. `labels` only
        mark the mistakes; the concepts do not depend on them.
        """
        check_whole("number of concepts", n_concepts, 2, MAX_CONCEPTS)
        check_whole("seed", seed, 0, 2**32 - 1)
        check_whole("length limit", max_length, 1)
        check_whole("batch size", batch_size, 1)
        if method not in fitting.METHODS:
            raise InputError(
                f"There is no method '{method}'; choose {' or '.join(fitting.METHODS)}."
            )
        parts = read_texts(texts)
        distinct = {one for one in parts if not is_empty(one)}
        if len(distinct) < (needed := max(MIN_TEXTS, 2 * n_concepts)):
            raise InputError(
                f"{len(distinct)} different texts are too few for {n_concepts} concepts; give at "
                f"least {needed}, and better some hundreds."
            )
        setup = Setup(
            layer=int(layer) if isinstance(layer, Integral) else layer,
            max_length=max_length and int(max_length),
            pair=len(next(iter(distinct))) == 2,
            prompt=prompt,
            label_words=_names(label_words),
            label_names=_names(label_names),
            multi_label=multi_label,
        )
        with torch.inference_mode(False), torch.no_grad():
            wrapped = _open(model, tokenizer, setup, device, trust_remote_code)
            rows = _rows(wrapped, parts, labels)
            fit, explanations = _fit_and_explain(
                wrapped, rows, method, int(n_concepts), int(seed), batch_size
            )
        explainer = cls(wrapped, fit)
        skipped = len(parts) - len(rows)
        # A concept's share is of all the texts, and not only of those that it was fitted on.
        shared = Explanations(wrapped, fit, explanations, skipped).concepts
        explainer._fit = replace(fit, concepts=shared)
        explainer._explanations = Explanations(wrapped, explainer._fit, explanations, skipped)
        return explainer

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        model: Model | None = None,
        *,
        tokenizer: Any = None,
        device: str | None = None,
        trust_remote_code: bool = False,
    ) -> Self:
        """Without `model`, it is loaded from where it was when fitted. Any other is refused."""
        saved = saving.read_saved(Path(folder))
        if model is None and not saved.model:
            raise InputError("The explainer's model had no hub id or folder; pass it to load.")
        if model is None and Path(saved.model).is_absolute() and not Path(saved.model).is_dir():
            raise InputError(
                f"The model is no longer at {saved.model}; give its place with --model."
            )
        source = saved.model if model is None else model
        with torch.inference_mode(False):
            wrapped = _open(
                source, tokenizer, saved.setup, device, trust_remote_code, saved.fingerprint
            )
            return cls(wrapped, saved.fit(wrapped.model.hardware.device))

    @property
    def concepts(self) -> list[Concept]:
        """Ranked by their effect on the real model."""
        return list(self._fit.concepts)

    @property
    def control(self) -> Effect:
        """The effect of erasing a random direction that follows the activations' variance."""
        return self._fit.control

    @property
    def cautions(self) -> list[str]:
        """Why the explanation is weak. Empty if no reason was found."""
        return list(self._fit.cautions)

    @property
    def explanations(self) -> Explanations:
        """Those of the texts given to `fit`."""
        if self._explanations is None:
            raise InputError("A saved explainer keeps no texts; call explain with them.")
        return self._explanations

    def explain(
        self,
        texts: Iterable[Text],
        labels: Iterable[Any] | None = None,
        *,
        batch_size: int | None = None,
    ) -> Explanations:
        check_whole("batch size", batch_size, 1)
        parts = read_texts(texts)
        rows = _rows(self._wrapped, parts, labels)
        with torch.inference_mode(False), torch.no_grad():
            found = applying.explain_rows(self._wrapped, self._fit, rows, batch_size)
        return Explanations(self._wrapped, self._fit, found, len(parts) - len(rows))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """It holds the concepts and their keywords, and neither the model nor any text."""
        files = saving.explainer_files(self._wrapped, self._fit)
        write_together(Path(folder), {name: [content] for name, content in files.items()})

    def without(self, concepts: Iterable[int | Concept]) -> nn.Module:
        """A copy of the model, in evaluation mode, that erases these concepts as it runs."""
        if not isinstance(concepts, Iterable):
            raise InputError("The concepts are not a list; write without([0]) for one concept.")
        ids = [one.id if isinstance(one, Concept) else one for one in concepts]
        for one in ids:
            check_whole("concept's id", one, 0, len(self._fit.concepts) - 1)
        return erasing_copy(self._wrapped, self._fit.scorer, ids)

    def __repr__(self) -> str:
        return console.overview(self.concepts, self.control, self.cautions)

    def _repr_html_(self) -> str:
        return page.notebook_concepts(self._fit.concepts, self.control, self.cautions)


def _open(
    model: Model,
    tokenizer: Any,
    setup: Setup,
    device: str | None,
    trust_remote_code: bool,
    fingerprint: str | None = None,
) -> WrappedModel:
    wrapped = wrap_model(model, tokenizer, setup, device, trust_remote_code, fingerprint)
    if wrapped.untrained:
        warnings.warn(UNTRAINED, stacklevel=3)
    return wrapped


def _rows(wrapped: WrappedModel, parts: list[Parts], labels: Iterable[Any] | None) -> list[Row]:
    setup = wrapped.setup
    matched = None
    if labels is not None:
        matched = match_labels(labels, wrapped.labels, bool(setup.multi_label))
    rows = number_rows(parts, matched)
    if rows and len(rows[0].parts) != 1 + setup.pair:
        form = "pairs of texts" if setup.pair else "single texts"
        raise InputError(f"The explainer was fitted on {form}; give it {form}.")
    return rows


def _fit_and_explain(
    wrapped: WrappedModel,
    rows: list[Row],
    method: str,
    count: int,
    seed: int,
    batch_size: int | None,
) -> tuple[fitting.Fit, list[Explanation]]:
    """The sample's texts go through the model only once."""
    sample = fitting.draw_sample(wrapped, rows, seed)
    fit, text_scores = fitting.fit_concepts(wrapped, sample, method, count, seed)
    outputs = sample.activations.probabilities.cpu()
    known = zip(sample.rows, sample.encoded, text_scores, outputs, strict=True)
    found = [applying.explain_row(wrapped, fit, *one) for one in known]
    sampled = {row.number for row in sample.rows}
    rest = [row for row in rows if row.number not in sampled]
    return fit, found + applying.explain_rows(wrapped, fit, rest, batch_size)


def _names(names: Sequence[str] | None) -> tuple[str, ...] | None:
    if isinstance(names, str):
        raise InputError(f"'{names}' is one string; give a list with a word for each class.")
    return None if names is None else tuple(map(str, names))

"""`Explainer`, the library's entry point."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from torch import nn

from causalconcept.attribution.sample import draw_sample
from causalconcept.errors import InputError, check_integer
from causalconcept.explain import fitting, inference, serialization
from causalconcept.explain.ablated_model import ablated_copy
from causalconcept.explain.audit import Audit
from causalconcept.explain.black_box import explain_black_box
from causalconcept.explain.diagnostics import MISREAD
from causalconcept.explain.explanations import Explanations
from causalconcept.models.cautions import UNTRAINED, unknown_tokens
from causalconcept.models.loading import load_predictor
from causalconcept.models.precision import full_precision
from causalconcept.models.predictor import Predictor
from causalconcept.models.setup import Setup, word_list
from causalconcept.models.sources import Model, is_network
from causalconcept.models.wrapped import WrappedModel, wrap_model
from causalconcept.reading.limits import MAX_CONCEPTS, MIN_TEXTS
from causalconcept.reading.rows import Parts, Row, Text, is_empty, number_rows, read_texts
from causalconcept.report import console, page
from causalconcept.results import Concept, Effect
from causalconcept.shortcuts import inputs, queries
from causalconcept.shortcuts.check_edits import KINDS, read_checks
from causalconcept.writing.results import write_together


class Explainer:
    """The concepts that one text classifier relies on. Make one with `fit` or `load`.

    A function or a scikit-learn pipeline has no concepts, only checks and cues.
    """

    def __init__(
        self, model: Predictor, fit: fitting.Fit | None, seed: int, max_queries: int | None = None
    ) -> None:
        self._model, self._fitted, self._seed, self._max_queries = model, fit, seed, max_queries
        self._explanations: Explanations | None = None

    @classmethod
    def fit(
        cls,
        model: Any,
        texts: Iterable[Text],
        labels: Iterable[Any] | None = None,
        *,
        tokenizer: Any = None,
        layer: int | str | None = None,
        n_concepts: int = 10,
        method: str = "knockout",
        group_words: Iterable[str] = (),
        max_queries: int | None = None,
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
        """Find the concepts that `model` relies on, rank them, and explain `texts` with them.

        Args:
            model: A Hugging Face hub id, a folder that `save_pretrained` wrote, a pipeline, a
                `CrossEncoder`, or a torch module that maps token ids to logits or probabilities.
                A black box as for `probe` gets checks and cues alone. It is never changed.
            texts: Strings, or pairs of strings; ideally a few hundred. Empty ones are skipped.
            labels: The true class of each text, by name or number. They mark the model's mistakes,
                and the cues that go with those; the concepts do not depend on them.
            tokenizer: A Hugging Face tokenizer or a `tokenizers.Tokenizer`. By default, the one
                saved with the model.
            layer: Where to look for concepts: the output of that many blocks, so 0 is the
                embeddings, or a module's name. By default "knockout" takes the embeddings for words
                and finds each context's layer itself, and the others take a third of the depth.
            n_concepts: How many concepts to find at most, from 2 to 100.
            method: "knockout", whose concepts are words or their contexts; "reliance", with
                directions at a later layer; or "causalconcept" for the paper's method, which is
                slower and keeps one concept for context.
            group_words: Your own words for groups, which add the check "custom".
            max_queries: The most texts to send to a black box, for these texts and for each later
                call of `explain`. It is met with fewer texts and fewer edits.
            prompt: What to put around each text, with `{text}` in it, and `{text_pair}` for pairs.
                A language model needs one, such as "Review: {text} Sentiment:". A masked one needs
                its mask token in it, as in "{text} It was [MASK]."
            label_words: For a language model, the verbalizer: one word for each class.
            label_names: A name for each class, in the model's order. By default the model's own.
            multi_label: Whether a text can have several classes, if the config does not say so.
            max_length: The most tokens to read; a longer text is truncated. By default the model's
                limit, up to 512.
            batch_size: Texts per batch; by default about 2,048 tokens. The concepts do not
                depend on it.
            device: "cpu", "cuda" or "cuda:N". By default a GPU, if there is one.
            seed: Seeds the sample of texts and the fit.
            trust_remote_code: Let a model from the hub or a folder run code of its own.

        Returns:
            An explainer. See its `concepts`, `cautions` and `explanations`.

        Raises:
            InputError: If the model, the texts or a setting cannot be used, or if the model's
                own output on the texts cannot be reproduced (the parity check).
        """
        check_integer("number of concepts", n_concepts, 2, MAX_CONCEPTS)
        check_integer("seed", seed, 0, 2**32 - 1)
        check_integer("length limit", max_length, 1)
        check_integer("batch size", batch_size, 1)
        if method not in fitting.METHODS:
            raise InputError(
                f"There is no method '{method}'; choose one of {', '.join(fitting.METHODS)}."
            )
        queries.check_cap(model, max_queries)
        parts, audit = read_texts(texts), Audit(read_checks(KINDS, group_words), int(seed))
        distinct = {text for text in parts if not is_empty(text)}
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
            label_words=word_list(label_words),
            label_names=word_list(label_names),
            multi_label=multi_label,
        )
        if not is_network(model):
            predictor = load_predictor(model, number_rows(parts, None), setup)
            explainer = cls(predictor, None, int(seed), max_queries)
            explainer._explanations = explainer._explain(parts, labels, audit, batch_size)
            return explainer
        with full_precision():
            lowest = method in fitting.AT_EMBEDDINGS
            wrapped = wrap_model(model, tokenizer, setup, device, trust_remote_code, lowest=lowest)
            rows = _rows(wrapped, parts, labels)
            cautions = [UNTRAINED] * wrapped.untrained + unknown_tokens(wrapped, rows)
            _warn(cautions)
            sample = draw_sample(wrapped, rows, int(seed))
            if lowest and layer is None:
                fitting.split_above(wrapped)
            fit, scores = fitting.fit_concepts(wrapped, sample, method, int(n_concepts), int(seed))
            fit = replace(fit, cautions=cautions + fit.cautions)
            # The sample goes through the model only once.
            explanations = inference.explain_sample(wrapped, fit, sample, scores)
            sampled = {row.number for row in sample.rows}
            rest = [row for row in rows if row.number not in sampled]
            explanations += inference.explain_rows(wrapped, fit, rest, batch_size)
        skipped = len(parts) - len(rows)
        # Recompute each concept's `share` over all the texts, not only the sample.
        shared = Explanations(wrapped, fit, explanations, skipped, audit).concepts
        explainer = cls(wrapped, fit := replace(fit, concepts=shared), fit.seed)
        explainer._explanations = Explanations(wrapped, fit, explanations, skipped, audit)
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
        """Open an explainer that `save` or `Explanations.write` stored.

        Args:
            folder: The explainer's folder, or the report's folder that holds it.
            model: The model that it was fitted on, as for `fit`. By default it is loaded from where
                it was then. Other weights, or a changed config or tokenizer, are refused.
            tokenizer: The model's tokenizer, if it is not saved with the model.
            device: "cpu", "cuda" or "cuda:N". By default a GPU, if there is one.
            trust_remote_code: Let the model run code of its own.
        """
        saved = serialization.read_saved(Path(folder))
        if model is None and not saved.model:
            raise InputError("The explainer's model had no hub id or folder; pass it to load.")
        if model is None and Path(saved.model).is_absolute() and not Path(saved.model).is_dir():
            raise InputError(
                f"The model is no longer at {saved.model}; give its place with --model."
            )
        source = saved.model if model is None else model
        with full_precision():
            wrapped = wrap_model(
                source, tokenizer, saved.setup, device, trust_remote_code, saved.identity
            )
            _warn([UNTRAINED] * wrapped.untrained + [MISREAD] * wrapped.misread)
            fit = saved.fit(wrapped.model.hardware.device)
            wrapped.above = {layer: wrapped.split_at(layer) for layer in fit.scorer.above}
            return cls(wrapped, fit, fit.seed)

    @property
    def concepts(self) -> list[Concept]:
        """The concepts, in descending order of their ablation effect on the model."""
        return list(self._fitted.concepts if self._fitted else ())

    @property
    def control(self) -> Effect:
        """The effect of erasing a random direction that matches the activations' covariance."""
        return self._fit.control

    @property
    def cautions(self) -> list[str]:
        """Warnings about why the explanation may be unreliable. Empty if there are none."""
        return list(self._fitted.cautions if self._fitted else ())

    @property
    def explanations(self) -> Explanations:
        """The explanations of the texts given to `fit`. A loaded explainer has none."""
        if self._explanations is None:
            raise InputError("A saved explainer keeps no texts; call explain with them.")
        return self._explanations

    def explain(
        self,
        texts: Iterable[Text],
        labels: Iterable[Any] | None = None,
        *,
        group_words: Iterable[str] = (),
        batch_size: int | None = None,
    ) -> Explanations:
        """Explain new texts with the fitted concepts.

        Args:
            texts: Strings, or pairs if it was fitted on pairs. Empty ones are skipped.
            labels: The true class of each text, by name or number, to mark the mistakes.
            group_words: Your own words for groups, which add the check "custom".
            batch_size: Texts per batch; by default about 2,048 tokens.
        """
        check_integer("batch size", batch_size, 1)
        audit = Audit(read_checks(KINDS, group_words), self._seed)
        return self._explain(read_texts(texts), labels, audit, batch_size)

    def _explain(
        self, parts: list[Parts], labels: Iterable[Any] | None, audit: Audit, batch_size: int | None
    ) -> Explanations:
        rows = _rows(self._model, parts, labels)
        skipped = len(parts) - len(rows)
        if not self._fitted:
            return explain_black_box(self._model, rows, skipped, audit, self._max_queries)
        _warn(unknown_tokens(self._wrapped, rows))
        with full_precision():
            explanations = inference.explain_rows(self._wrapped, self._fit, rows, batch_size)
        return Explanations(self._wrapped, self._fit, explanations, skipped, audit)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Store the concepts and their keywords for `load`, without the model or any text.

        Args:
            folder: Where to write explainer.json and tensors.safetensors. It need not exist.
        """
        files = serialization.explainer_files(self._wrapped, self._fit)
        write_together(Path(folder), {name: [content] for name, content in files.items()})

    def without(self, concepts: Iterable[int | Concept]) -> nn.Module:
        """Copy the model, in evaluation mode, so that it ablates some concepts as it runs.

        The copy is called like the original; for a pipeline, it is a copy of its model. The
        ablation is a forward hook, which a checkpoint cannot hold, so the copy refuses
        `save_pretrained`. Use `repair` for a model that can be saved.

        Args:
            concepts: Those to ablate, as ids or as `Concept`s.
        """
        if not isinstance(concepts, Iterable):
            raise InputError("The concepts are not a list; write without([0]) for one concept.")
        ids = [concept.id if isinstance(concept, Concept) else concept for concept in concepts]
        for concept_id in ids:
            check_integer("concept's id", concept_id, 0, len(self._fit.concepts) - 1)
        with full_precision():
            return ablated_copy(self._wrapped, self._fit.scorer, ids)

    @property
    def _fit(self) -> fitting.Fit:
        if not self._fitted:
            raise InputError("A black box has no concepts; use the explainer's explanations.")
        return self._fitted

    @property
    def _wrapped(self) -> WrappedModel:
        assert self._fit and isinstance(self._model, WrappedModel)
        return self._model

    def __repr__(self) -> str:
        if not self._fitted:
            return str(self.explanations)
        return console.overview(self.concepts, self.control, self.cautions)

    def _repr_html_(self) -> str:
        if not self._fitted:
            return self.explanations._repr_html_()
        return page.notebook_concepts(self._fit.concepts, self.control, self.cautions)


def _warn(cautions: list[str]) -> None:
    for caution in cautions:
        warnings.warn(caution, stacklevel=3)


def _rows(model: Predictor, parts: list[Parts], labels: Iterable[Any] | None) -> list[Row]:
    rows = inputs.with_labels(number_rows(parts, None), parts, labels, model)
    if rows and isinstance(model, WrappedModel) and len(rows[0].parts) != 1 + model.setup.pair:
        form = "pairs of texts" if model.setup.pair else "single texts"
        raise InputError(f"The explainer was fitted on {form}; give it {form}.")
    return rows

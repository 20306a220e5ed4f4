"""`repair`: a model that no longer goes by a cue. docs/cues.md describes it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from causalconcept.cues.corpus import Corpus
from causalconcept.cues.edits import Controls, Suspect
from causalconcept.cues.named import prove_cue, suspects_of
from causalconcept.cues.results import Cue
from causalconcept.cues.search import find_cues
from causalconcept.errors import InputError, check_whole, warn
from causalconcept.explain.applying import explain_words_only
from causalconcept.explain.cautions import UNTRAINED
from causalconcept.models.devices import choose_device
from causalconcept.models.precision import full_precision
from causalconcept.models.predictors import network_predictor
from causalconcept.models.wrapped import Model, Setup, WrappedModel, word_list
from causalconcept.reading.limits import MIN_REPAIR_TEXTS
from causalconcept.reading.rows import Row, Text, is_empty, read_texts
from causalconcept.reading.suspicions import check_occur, read_cues
from causalconcept.report import console, page
from causalconcept.shortcuts import inputs, trainable, unlearning
from causalconcept.shortcuts.checking import compare_models, may_still_act
from causalconcept.text import editing
from causalconcept.writing.destinations import MODEL_FOLDER, check_model_destination
from causalconcept.writing.files import atomic, json_bytes, write_together

# Of the different texts. The first are for the report, and the second say when to stop training.
_CHECK_SHARE, _MOST_CHECKED = 0.25, 1000
_STOP_SHARE, _MOST_FOR_STOPPING = 0.1, 150
_MOST_TRAINED = unlearning.STEPS * unlearning.BATCH_SIZE // 2
# Each further round of training has a higher rate.
_STRENGTHS = (1, 3, 9)


@dataclass(frozen=True, kw_only=True, repr=False)
class Repair:
    """A repaired model, and how it compares with the original. Printing it gives the verdict.

    Attributes:
        model: The new transformers model, in evaluation mode. It needs nothing of this package.
        tokenizer: Its tokenizer.
        verdict: "worked", "did not work", "did harm" or "was not needed".
        reasons: Sentences on what went wrong, and on what could not be checked.
        before: The proof of each cue on the original, on texts that were not trained on.
        after: The same on the new model.
        cues: What the new model relies on most, as `explain` would find it in those texts.
        details: The other keys of repair.json, such as the side effects in "other_texts".
    """

    model: Any
    tokenizer: Any
    verdict: str
    reasons: list[str]
    before: list[Cue]
    after: list[Cue]
    cues: list[Cue]
    details: dict[str, Any]

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write repair.html, repair.json, and the new model as the folder `model`.

        Args:
            folder: Where to write. It replaces an earlier repair there, but never another model.

        Returns:
            The report's path.
        """
        out = Path(folder)
        check_model_destination(out, self.details["model"])
        proofs = {name: getattr(self, name) for name in ("before", "after", "cues")}
        summary = self.details | {"verdict": self.verdict, "reasons": self.reasons}
        report = page.repair_report(summary | proofs | {"folder": str(out / MODEL_FOLDER)})
        summary |= {name: list(map(asdict, cues)) for name, cues in proofs.items()}
        with atomic(out / MODEL_FOLDER) as draft:
            self.model.save_pretrained(draft)
            self.tokenizer.save_pretrained(draft)
            files = {"repair.html": [report.encode()], "repair.json": [json_bytes(summary)]}
            write_together(out, files)
        return out / "repair.html"

    def __repr__(self) -> str:
        others = self.details["other_texts"]
        return console.repair_overview(self.verdict, self.reasons, self.before, self.after, others)


def repair(
    model: Model,
    texts: Iterable[Text],
    labels: Iterable[Any] | None = None,
    *,
    cues: Iterable[str | Cue],
    allow_absent: bool = False,
    tokenizer: Any = None,
    prompt: str | None = None,
    label_words: Sequence[str] | None = None,
    label_names: Sequence[str] | None = None,
    multi_label: bool = False,
    max_length: int | None = None,
    device: str | None = None,
    seed: int = 0,
    trust_remote_code: bool = False,
) -> Repair:
    """Train a copy of `model` to ignore some cues, and check it on a quarter of the texts.

    Args:
        model: A Hugging Face hub id, folder, pipeline or model. It is never changed.
        texts: Strings, or pairs of strings; best a thousand or more. Empty ones are skipped.
        labels: The true class of each text. They are not needed, but are used if given.
        cues: Words, phrases or marks, as literal text in any case, or `Cue`s.
        allow_absent: Also take a cue that no text has. It is put in at random places.
        tokenizer: As for `Explainer.fit`.
        prompt: As for `Explainer.fit`.
        label_words: As for `Explainer.fit`.
        label_names: As for `Explainer.fit`. They go into the config, if it has one for each.
        multi_label: As for `Explainer.fit`.
        max_length: As for `Explainer.fit`.
        device: As for `Explainer.fit`.
        seed: On one CPU, the same seed gives the same model.
        trust_remote_code: As for `Explainer.fit`.

    Raises:
        InputError: If a cue never occurs, the model is too large to train here, or the model or
            the texts cannot be used.
    """
    check_whole("seed", seed, 0, 2**32 - 1)
    check_whole("length limit", max_length, 1)
    named, parts, seed = read_cues(cues), read_texts(texts), int(seed)
    if not named:
        raise InputError("There is nothing to repair; give a cue.")
    check_occur(parts, named, allow_absent)
    rows = _different(inputs.shuffled_rows(parts, seed), named)
    if isinstance(model, str | os.PathLike):
        name, generates = os.fspath(model), label_words is not None
        trainable.check_fits_unloaded(name, generates, choose_device(device), trust_remote_code)
    limit, pair = max_length and int(max_length), len(rows[0].parts) == 2
    words, names = word_list(label_words), word_list(label_names)
    setup = Setup(None, limit, pair, prompt, words, names, multi_label)
    wrapped = inputs.wrap_checked(model, tokenizer, setup, rows, device, trust_remote_code)
    if wrapped.untrained:
        warn(UNTRAINED)
    rows = inputs.with_labels(rows, parts, labels, wrapped.labels, bool(wrapped.setup.multi_label))
    return _repair(wrapped, rows, named, seed)


def _different(rows: list[Row], cues: list[str]) -> list[Row]:
    """Keep one of the texts that differ only in the cues, so that no checked one is trained on."""
    phrases = list(map(editing.Phrase, cues))
    found: dict[editing.Parts, Row] = {}
    for row in rows:
        if not is_empty(cleaned := editing.remove(row.parts, phrases)):
            found.setdefault(cleaned, row)
        if len(found) == _MOST_CHECKED + _MOST_FOR_STOPPING + _MOST_TRAINED:
            break
    if len(found) < MIN_REPAIR_TEXTS:
        raise InputError(
            f"{len(found)} different texts are too few to train on and to check on; give at least "
            f"{MIN_REPAIR_TEXTS}, and better a thousand."
        )
    return list(found.values())


@full_precision()
def _repair(wrapped: WrappedModel, rows: list[Row], named: list[str], seed: int) -> Repair:
    copied = trainable.trainable_copy(wrapped)
    corpus = Corpus.predict(network_predictor(wrapped), rows)
    checked = min(_MOST_CHECKED, round(_CHECK_SHARE * len(rows)))
    stopping = checked + min(_MOST_FOR_STOPPING, round(_STOP_SHARE * len(rows)))
    training = corpus.select(range(stopping, len(rows)))
    suspects = suspects_of(named, corpus.select(range(checked, len(rows))))
    lessons, rounds = unlearning.prepare_lessons(training, suspects, seed), 0
    for strength in _STRENGTHS:
        unlearning.unlearn(copied, wrapped, lessons, strength, seed + rounds)
        rounds += 1
        if _has_unlearned(replace(wrapped, model=copied), rows[checked:stopping], suspects, seed):
            break
    # It is checked as anyone would load it.
    network, tokenizer = trainable.finished(copied, wrapped), _savable_tokenizer(wrapped)
    held_out, device = rows[:checked], copied.hardware.device
    new = inputs.wrap_checked(network, tokenizer, wrapped.setup, held_out, device, False)
    after = Corpus.predict(network_predictor(new), held_out)
    outcome = compare_models(corpus.select(range(checked)), after, suspects, seed)
    details = {
        "model": corpus.predictor.name,
        "labels": list(wrapped.labels),
        "seed": seed,
        "prompt": wrapped.setup.prompt,
        "label_words": wrapped.setup.label_words and list(wrapped.setup.label_words),
        "max_length": wrapped.setup.max_length,
        "trained_texts": len(training),
        "checked_texts": checked,
        "steps": rounds * unlearning.STEPS,
        "labels_used": lessons.labels_used,
        "labels_doubted": lessons.labels_doubted,
    }
    return Repair(
        model=network,
        tokenizer=tokenizer,
        verdict=outcome.verdict,
        reasons=outcome.reasons,
        before=outcome.before,
        after=outcome.after,
        cues=find_cues(new, explain_words_only(new, held_out), seed),
        details=details | outcome.side_effects,
    )


def _has_unlearned(
    model: WrappedModel, rows: list[Row], suspects: Sequence[Suspect], seed: int
) -> bool:
    corpus = Corpus.predict(network_predictor(model), rows)
    controls = Controls(corpus)
    return not any(may_still_act(prove_cue(own, corpus, controls, seed)) for own in suspects)


def _savable_tokenizer(wrapped: WrappedModel) -> Any:
    own = wrapped.judge.tokenizer.own
    return PreTrainedTokenizerFast(tokenizer_object=own) if isinstance(own, Tokenizer) else own

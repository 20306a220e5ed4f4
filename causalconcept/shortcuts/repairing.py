"""`repair`: fine-tuning a model to ignore some cues and edits. docs/methods.md describes it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from causalconcept.attribution.explanations import explain_words_only
from causalconcept.cue_results import Check, Cue
from causalconcept.errors import InputError, check_integer, warn
from causalconcept.models.devices import choose_device
from causalconcept.models.loading import load_predictor
from causalconcept.models.network import NetworkPredictor
from causalconcept.models.precision import full_precision
from causalconcept.models.setup import Setup
from causalconcept.models.sources import Model
from causalconcept.models.wrapped import wrap_model
from causalconcept.reading.cue_validation import check_occur, read_cues
from causalconcept.reading.limits import MIN_REPAIR_TEXTS
from causalconcept.reading.rows import Row, Text, is_empty, read_texts
from causalconcept.report import console, findings, page
from causalconcept.shortcuts import finetuning, inputs, trainable, verdict
from causalconcept.shortcuts.check_edits import CheckEdits, read_checks
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.cue_tests import named_candidates
from causalconcept.shortcuts.edits import Candidate
from causalconcept.shortcuts.gate import DEFAULT_MAX_FLIPS, check_limit
from causalconcept.shortcuts.label_validation import check_labels
from causalconcept.shortcuts.relatives import are_related
from causalconcept.shortcuts.search import find_cues
from causalconcept.shortcuts.training_pairs import make_pairs
from causalconcept.text import editing
from causalconcept.text.matching import Parts, Phrase, fold
from causalconcept.writing import destinations
from causalconcept.writing.files import json_bytes
from causalconcept.writing.results import staged_folder

_TRAINED_SHARE = 0.75
_MAX_EXPLAINED = 1000
_MAX_TRAINED = finetuning.STEPS * finetuning.BATCH_SIZE // 2
_ROUNDS = 3
_RESULTS = (
    *("before", "after", "held_out", "cues", "relatives"),
    *("checks_before", "checks_after", "checks_held_out"),
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Repair:
    """A repaired model, and how it compares with the original. Printing it gives the verdict.

    Attributes:
        model: The new transformers model, in evaluation mode. It needs nothing of this package.
        tokenizer: Its tokenizer.
        verdict: "worked", "was not needed", "did harm", "did not work" or "is unproven".
        reasons: Sentences on what went wrong, and on what could not be checked.
        before: The proof of each cue on the original, as `probe` gives it for these texts.
        after: The same on the new model.
        held_out: The same on the new model, among the texts that it was not trained on.
        cues: What the new model relies on most, as `explain` would find it in those texts.
        relatives: Those of them that belong with a repaired cue, as the other bracket does.
        checks_before: Each check on the original, as `probe` gives it for these texts.
        checks_after: The same on the new model.
        checks_held_out: The same among the texts that it was not trained on.
        details: The other keys of repair.json, such as the side effects in "other_texts".
    """

    model: Any
    tokenizer: Any
    verdict: str
    reasons: list[str]
    before: list[Cue]
    after: list[Cue]
    held_out: list[Cue]
    cues: list[Cue]
    relatives: list[Cue]
    checks_before: list[Check]
    checks_after: list[Check]
    checks_held_out: list[Check]
    details: dict[str, Any]

    @property
    def passed(self) -> bool:
        """Whether the new model is fit to use: the repair worked, or was not needed."""
        return self.verdict in (verdict.WORKED, verdict.NOT_NEEDED)

    @property
    def model_folder(self) -> str:
        """The folder in which `write` saves the model: "model", or else "rejected-model"."""
        return destinations.MODEL_FOLDER if self.passed else destinations.REJECTED_FOLDER

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write repair.html, repair.json, and the new model as `model_folder`.

        Args:
            folder: Where to write. It replaces an earlier repair whole, and no other file. A repair
                that has not `passed` leaves `model` as it is.

        Returns:
            The report's path.

        Raises:
            InputError: If a file in its way is not from an earlier repair, or was changed.
        """
        out, outputs = Path(folder), set(destinations.REPAIR)
        outputs -= set() if self.passed else {destinations.MODEL_FOLDER}
        destinations.check_inputs_kept(out, outputs, [self.details["model"]])
        summary = self._summary()
        report = page.repair_report(summary | {"folder": str(out / self.model_folder)}, True)
        summary |= {name: list(map(asdict, summary[name])) for name in _RESULTS}
        with staged_folder(out, outputs) as draft:
            self.model.save_pretrained(draft / self.model_folder)
            self.tokenizer.save_pretrained(draft / self.model_folder)
            (draft / "repair.html").write_bytes(report.encode())
            (draft / "repair.json").write_bytes(json_bytes(summary))
        return out / "repair.html"

    def __repr__(self) -> str:
        cues = zip(self.before, self.after, self.held_out, strict=True)
        checks = zip(self.checks_before, self.checks_after, self.checks_held_out, strict=True)
        remarks = findings.relative_lines(self.before, self.relatives, self.checks_before)
        proofs: list[Sequence[Cue] | Sequence[Check]] = [*cues, *checks]
        return console.repair_overview(self.verdict, self.reasons, proofs, remarks, self.details)

    def _repr_html_(self) -> str:
        return page.repair_report(self._summary() | {"folder": f"DIR/{self.model_folder}"}, False)

    def _summary(self) -> dict[str, Any]:
        names = ("verdict", "reasons", "passed", "model_folder", *_RESULTS)
        return self.details | {name: getattr(self, name) for name in names}


def repair(
    model: Model,
    texts: Iterable[Text],
    labels: Iterable[Any] | None = None,
    *,
    cues: Iterable[str | Cue] = (),
    checks: Iterable[str | Check] = (),
    group_words: Iterable[str] = (),
    max_flips: float = DEFAULT_MAX_FLIPS,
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
    """Fine-tune a copy of `model` to ignore some cues and edits, and test it for regressions.

    Args:
        model: A Hugging Face hub id, folder, pipeline or model. It is never changed.
        texts: Strings, or pairs of strings; best a thousand or more. Empty ones are skipped.
        labels: The true class of each text. They are not needed, but are trained on if given.
        cues: Words, phrases or marks, as literal text in any case, or `Cue`s.
        checks: Names of checks, such as "typos" or "religion"; kinds, such as "form"; or `Check`s.
        group_words: Your own words for groups, which add the check "custom".
        max_flips: The limit with which the new model must pass `probe` on these texts.
        allow_absent: Also take a cue that no text has. It is inserted at random positions.
        tokenizer: The model's tokenizer. By default the one that comes with it.
        prompt: A template with `{text}`, and `{text_pair}` for pairs. A language model needs one.
        label_words: For a language model, the word that it answers with for each class.
        label_names: A name for each class, in the model's order. They go into the new config.
        multi_label: Whether a text can have several classes, if the config does not say so.
        max_length: The length limit in tokens. By default the model's, up to 512.
        device: "cpu", "cuda" or "cuda:N". By default a GPU, if there is one.
        seed: On one CPU, the same seed gives the same model.
        trust_remote_code: Whether a checkpoint may run its own code.

    Raises:
        InputError: If a cue never occurs, the model does not predict the labels or is too large to
            train here, or the model or the texts cannot be used.
    """
    check_integer("seed", seed, 0, 2**32 - 1)
    check_integer("length limit", max_length, 1)
    named, parts, seed = read_cues(cues), read_texts(texts), int(seed)
    max_flips = check_limit(max_flips)
    if not ((edits := read_checks(checks, group_words)) or named):
        raise InputError("There is nothing to repair; give a cue or a check.")
    check_occur(parts, named, allow_absent)
    rows = inputs.shuffled_rows(parts, seed)
    training, held_out = _split(rows, named)
    if isinstance(model, str | os.PathLike):
        name, generates = os.fspath(model), label_words is not None
        trainable.check_fits_unloaded(name, generates, choose_device(device), trust_remote_code)
    setup = inputs.setup_for(rows, max_length, prompt, label_words, label_names, multi_label)
    predictor = load_predictor(model, rows, setup, tokenizer, device, trust_remote_code)
    if not isinstance(predictor, NetworkPredictor):
        raise InputError(
            f"A {type(model).__name__} cannot be fine-tuned; give a transformers model, a "
            "pipeline, a hub id or a folder."
        )
    rows = inputs.with_labels(rows, parts, labels, predictor)
    return _repair(predictor, rows, training, held_out, named, edits, seed, max_flips)


def _split(rows: list[Row], cues: list[str]) -> tuple[list[int], list[int]]:
    """Return the indices of the training rows and of the held-out rows.

    Texts that differ only in the cues are deduplicated, so that none leaks into the held-out set.
    """
    phrases = list(map(Phrase, cues))
    found: dict[Parts, int] = {}
    for index, row in enumerate(rows):
        if not is_empty(cleaned := editing.remove(row.parts, phrases)):
            found.setdefault(cleaned, index)
    if len(found) < MIN_REPAIR_TEXTS:
        raise InputError(
            f"{len(found)} different texts are too few to train on and to check on; give at least "
            f"{MIN_REPAIR_TEXTS}, and better a thousand."
        )
    indices, trained = list(found.values()), min(_MAX_TRAINED, round(_TRAINED_SHARE * len(found)))
    # `probe` takes the first rows of each class, so it sees as few training texts as can be.
    return indices[-trained:], indices[:-trained]


@full_precision()
def _repair(
    predictor: NetworkPredictor,
    rows: list[Row],
    training: list[int],
    held_out: list[int],
    named: list[str],
    checks: list[CheckEdits],
    seed: int,
    max_flips: float,
) -> Repair:
    copied, tokenizer = trainable.trainable_copy(predictor), _savable_tokenizer(predictor)
    corpus = Corpus.predict(predictor, rows)
    candidates = named_candidates(named, corpus.texts)
    if corpus.labelled.any():
        check_labels(corpus, candidates)
    evaluator = verdict.RepairEvaluator(corpus, held_out, candidates, checks, seed, max_flips)
    if missing := evaluator.gate.missing:
        warn(f"The repair is likely to be unproven. {missing[0]}")
    strength, rounds = 1, 0
    while True:
        texts, rates = corpus.select(training), evaluator.variant_rates
        pairs = make_pairs(texts, candidates, checks, rates, _MAX_TRAINED, seed + rounds)
        if evaluator.needed:
            finetuning.finetune(copied, predictor, pairs, strength, seed + rounds)
            rounds += 1
        # Check the model as a user would load it.
        network, device = trainable.for_export(copied, predictor), copied.hardware.device
        new = load_predictor(network, rows, predictor.setup, tokenizer, device)
        outcome = evaluator.evaluate(Corpus.predict(new, rows))
        if outcome.verdict != verdict.NOT_WORKED or rounds in (0, _ROUNDS):
            break
        # A higher learning rate risks harm, and cannot help if control edits flip as many.
        if any(cue.beats_control for cue in outcome.after) or any(
            check.failed for check in outcome.checks_after
        ):
            strength *= 3
    details = {
        "model": predictor.display_name,
        "labels": list(predictor.labels),
        "seed": seed,
        "max_flips": max_flips,
        "prompt": predictor.setup.prompt,
        "label_words": predictor.setup.label_words and list(predictor.setup.label_words),
        "max_length": predictor.setup.max_length,
        "trained_texts": len(training) if rounds else 0,
        "checked_texts": len(held_out),
        "steps": rounds * finetuning.STEPS,
        "labels_used": pairs.labels_used if rounds else 0,
        "labels_doubted": pairs.labels_doubted if rounds else 0,
    }
    unseen = [rows[index] for index in held_out[:_MAX_EXPLAINED]]
    cues = _remaining_cues(network, tokenizer, predictor.setup, device, unseen, seed)
    return Repair(
        model=network,
        tokenizer=tokenizer,
        verdict=outcome.verdict,
        reasons=outcome.reasons,
        before=evaluator.before,
        after=outcome.after,
        held_out=outcome.held_out,
        cues=cues,
        relatives=[cue for cue in cues if _is_relative(cue, evaluator.before, corpus, max_flips)],
        checks_before=evaluator.checks_before,
        checks_after=outcome.checks_after,
        checks_held_out=outcome.checks_held_out,
        details=details | outcome.side_effects,
    )


def _is_relative(cue: Cue, named: list[Cue], corpus: Corpus, limit: float) -> bool:
    """Whether a cue of the new model still acts, and is a part of the same flaw as a named one."""
    known = {fold(text) for own in named for text in own.texts}
    texts = [text for text in cue.texts if fold(text) not in known]
    if not (texts and cue.added.beats_control and cue.added.flips.low > limit):
        return False
    in_class = corpus.predicted[:, corpus.predictor.labels.index(cue.pushes_toward)]
    other = Candidate.seen_in(corpus.texts, texts)
    return any(
        are_related(Candidate.seen_in(corpus.texts, own.texts), other, corpus, in_class)
        for own in named
        if own.pushes_toward == cue.pushes_toward
    )


def _remaining_cues(
    network: Any, tokenizer: Any, setup: Setup, device: str, rows: list[Row], seed: int
) -> list[Cue]:
    """Search the new model for cues. Only this step splits it, as the search uses word scores."""
    try:
        split = wrap_model(network, tokenizer, setup, device, trust_remote_code=False)
    except InputError as error:
        warn(f"The new model was not searched for other cues. {error}")
        return []
    return find_cues(split, explain_words_only(split, rows), seed)


def _savable_tokenizer(predictor: NetworkPredictor) -> Any:
    raw = predictor.tokenizer.raw
    return PreTrainedTokenizerFast(tokenizer_object=raw) if isinstance(raw, Tokenizer) else raw

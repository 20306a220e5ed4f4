"""`probe`: testing suspected cues and checks by editing texts. docs/methods.md describes it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from causalconcept.cue_results import Check, Cue, Swap
from causalconcept.errors import InputError, check_integer
from causalconcept.models.caching import CachedPredictor
from causalconcept.models.loading import load_predictor
from causalconcept.reading.cue_validation import check_occur, read_cues, read_swaps
from causalconcept.reading.limits import MIN_TEXTS
from causalconcept.reading.rows import Text, read_texts
from causalconcept.report import console, page
from causalconcept.shortcuts import inputs, queries
from causalconcept.shortcuts.check_edits import read_checks
from causalconcept.shortcuts.corpus import Corpus
from causalconcept.shortcuts.cue_tests import (
    CueTester,
    most_queries,
    named_candidates,
    texts_per_class,
)
from causalconcept.shortcuts.gate import check_limit
from causalconcept.writing.files import json_bytes
from causalconcept.writing.results import write_together

_FEWEST_EDITED = 10


@dataclass(frozen=True, kw_only=True, repr=False)
class Probe:
    """What `probe` found. Printing it gives a line for each cue, swap and check.

    Attributes:
        model: The model's name.
        labels: Its classes.
        texts: How many different texts there were.
        seed: The seed that was used.
        max_flips: The limit that was given, or None.
        cues: One for each cue, in their order, and one for two or three of them together.
        swaps: One for each swap.
        reasons: Sentences on each rate above `max_flips`, and on any evidence that is missing.
        checks: One for each check.
        queries: How many texts a black box was sent; None for a network.
    """

    model: str
    labels: list[str]
    texts: int
    seed: int
    max_flips: float | None
    cues: list[Cue]
    swaps: list[Swap]
    reasons: list[str]
    checks: list[Check]
    queries: int | None

    @property
    def flip_rate(self) -> float:
        """The largest flip rate of any cue, swap or check, in any predicted class."""
        return max(
            own.flip_rate for results in (self.cues, self.swaps, self.checks) for own in results
        )

    @property
    def passed(self) -> bool:
        """False if a flip rate is above `max_flips`, or there are too few texts to tell."""
        return not self.reasons

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write probe.html and probe.json.

        Args:
            folder: Where to write. It replaces an earlier probe whole, and no other file.

        Returns:
            The report's path.
        """
        summary = asdict(self) | self._verdict()
        report = page.probe_report(vars(self) | self._verdict(), whole_page=True)
        files = {"probe.html": [report.encode()], "probe.json": [json_bytes(summary)]}
        write_together(Path(folder), files)
        return Path(folder, "probe.html")

    def __repr__(self) -> str:
        return console.probe_overview(
            self.cues, self.swaps, self.checks, self.flip_rate, self.max_flips, self.reasons
        )

    def _repr_html_(self) -> str:
        return page.probe_report(vars(self) | self._verdict(), whole_page=False)

    def _verdict(self) -> dict[str, Any]:
        return {"flip_rate": self.flip_rate, "passed": self.passed}


def probe(
    model: Any,
    texts: Iterable[Text],
    labels: Iterable[Any] | None = None,
    *,
    cues: Iterable[str | Cue] = (),
    swaps: Iterable[tuple[str, str]] | Mapping[str, str] = (),
    checks: Iterable[str | Check] = (),
    group_words: Iterable[str] = (),
    max_flips: float | None = None,
    max_queries: int | None = None,
    allow_absent: bool = False,
    tokenizer: Any = None,
    prompt: str | None = None,
    label_words: Sequence[str] | None = None,
    label_names: Sequence[str] | None = None,
    multi_label: bool = False,
    max_length: int | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    seed: int = 0,
    trust_remote_code: bool = False,
) -> Probe:
    """Count the predictions that change with a cue, a swap of words or the edit of a check.

    Args:
        model: A hub id, a folder, a transformers pipeline, a `CrossEncoder`, a torch module, a
            fitted scikit-learn pipeline, or a function from a list of texts to their probabilities
            (`[texts, classes]`, or `[texts]` for two classes). It is never changed.
        texts: Strings, or pairs of strings. Empty ones are skipped.
        labels: The true class of each text, for the false positive rates with and without a cue.
        cues: Words, phrases or marks, as literal text in any case, or `Cue`s.
        swaps: Pairs such as ("he", "she"): the first is replaced by the second.
        checks: Names of checks, such as "typos" or "religion"; kinds, such as "form"; or `Check`s.
        group_words: Your own words for groups, which add the check "custom".
        max_queries: The most texts to send to a function or scikit-learn pipeline. It is met by
            editing fewer texts of each class.
        max_flips: The highest flip rate allowed in any predicted class, from 0 to 1. The result has
            `passed` only if there are enough texts to show that no rate is above it.
        allow_absent: Also take a cue that no text has. It is inserted at random positions.
        tokenizer: A network's tokenizer. By default the one that comes with it.
        prompt: A template with `{text}`, and `{text_pair}` for pairs. A language model needs one.
        label_words: For a language model, the word that it answers with for each class.
        label_names: A name for each class, in the model's order. By default the model's own.
        multi_label: Whether a text can have several classes, if the model does not say so.
        max_length: The length limit in tokens. By default the model's, up to 512.
        batch_size: Texts in one batch of a network.
        device: "cpu", "cuda" or "cuda:N". By default a GPU, if there is one.
        seed: For the choice of texts and the positions of the edits.
        trust_remote_code: Whether a checkpoint may run its own code.

    Raises:
        InputError: If a cue never occurs, a swap is empty, or the model or texts cannot be used.
    """
    check_integer("seed", seed, 0, 2**32 - 1)
    check_integer("length limit", max_length, 1)
    check_integer("batch size", batch_size, 1)
    max_flips = None if max_flips is None else check_limit(max_flips)
    named, pairs, parts = read_cues(cues), read_swaps(swaps), read_texts(texts)
    queries.check_cap(model, max_queries)
    if not ((edits := read_checks(checks, group_words)) or named or pairs):
        raise InputError("There is nothing to test; give a cue, a swap or a check.")
    if not (rows := inputs.shuffled_rows(parts, seed := int(seed))):
        raise InputError("Every text is empty; give some texts.")
    check_occur(parts, named, allow_absent, pairs)
    setup = inputs.setup_for(rows, max_length, prompt, label_words, label_names, multi_label)
    predictor = load_predictor(model, rows, setup, tokenizer, device, trust_remote_code, batch_size)
    rows = inputs.with_labels(rows, parts, labels, predictor)
    candidates = named_candidates(named, [row.parts for row in rows])
    count, per_class = len(rows), texts_per_class(max_flips)
    if isinstance(predictor, CachedPredictor):
        kinds = len(pairs) + sum(1 + len(own.variants(1 + setup.pair)) for own in candidates)
        # Every text is read if at all possible, or a rare class or cue would go untested.
        plans = [(count, size) for size in range(per_class, _FEWEST_EDITED - 1, -1)]
        plans += [
            (count >> halved, _FEWEST_EDITED)
            for halved in range(1, (count // MIN_TEXTS).bit_length())
        ]
        count, per_class = queries.choose_plan(
            plans,
            lambda plan: most_queries(*plan, predictor.n_decisions, kinds, edits),
            max_queries,
        )
    unread = [f"Only {count:,} of the {len(rows):,} texts could be read; allow more queries."]
    tester = CueTester(Corpus.predict(predictor, rows[:count]), seed, max_flips, per_class)
    tested = [tester.cue(candidate) for candidate in candidates]
    checked = tester.checks(edits)
    swapped = [tester.swap(old, new) for old, new in pairs]
    tester.check_tried()
    gate = tester.gate()
    return Probe(
        model=predictor.display_name,
        labels=list(predictor.labels),
        texts=count,
        seed=seed,
        max_flips=max_flips,
        cues=tested,
        swaps=swapped,
        reasons=gate.excess + gate.missing + unread * (max_flips is not None and count < len(rows)),
        checks=checked,
        queries=predictor.queries if isinstance(predictor, CachedPredictor) else None,
    )

"""`compare`: two models on the user's own test set. docs/methods.md describes it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

from causalconcept.comparison_results import ChangedText, Group, WorstGroup
from causalconcept.errors import InputError, check_integer
from causalconcept.models.loading import load_predictor
from causalconcept.models.predictor import Predictions
from causalconcept.reading.rows import Text, number_rows, read_texts
from causalconcept.report import comparison_views, page
from causalconcept.shortcuts import inputs
from causalconcept.shortcuts.corpus import Corpus, indices_where
from causalconcept.shortcuts.groups import excess_drops, measure_groups, read_groups, worst_group
from causalconcept.writing.files import json_bytes
from causalconcept.writing.results import write_together


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison:
    """What `compare` found. Printing it gives the main changes, and a notebook shows the tables.

    Attributes:
        model: The first model's name. Its values are `before`.
        other: The second model's. Its values are `after`.
        labels: Their classes.
        texts: How many texts there were, apart from empty ones.
        max_drop: The limit that was given, in points, or None.
        groups: All the texts first, and then one for each value of each column of `by`.
        worst_before: The first model's lowest recall, among groups with ten texts of a class.
        worst_after: The second model's. Both are None without labels.
        changed: The texts on which the models disagree.
        reasons: A sentence for each drop above `max_drop`.
    """

    model: str
    other: str
    labels: list[str]
    texts: int
    max_drop: float | None
    groups: list[Group]
    worst_before: WorstGroup | None
    worst_after: WorstGroup | None
    changed: list[ChangedText]
    reasons: list[str]

    @property
    def passed(self) -> bool:
        """False if the second model is worse by more than `max_drop`."""
        return not self.reasons

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write compare.html and compare.json.

        Args:
            folder: Where to write. It replaces an earlier comparison whole, and no other file.

        Returns:
            The report's path.
        """
        files = {
            "compare.html": [page.comparison(vars(self), whole_page=True).encode()],
            "compare.json": [json_bytes(asdict(self) | {"passed": self.passed})],
        }
        write_together(Path(folder), files)
        return Path(folder, "compare.html")

    def __repr__(self) -> str:
        return comparison_views.overview(vars(self))

    def _repr_html_(self) -> str:
        return page.comparison(vars(self), whole_page=False)


def compare(
    model: Any,
    other: Any,
    texts: Iterable[Text],
    labels: Iterable[Any] | None = None,
    *,
    by: Mapping[str, Iterable[Any]] | None = None,
    max_drop: float | None = None,
    tokenizer: Any = None,
    prompt: str | None = None,
    label_words: Sequence[str] | None = None,
    label_names: Sequence[str] | None = None,
    multi_label: bool = False,
    max_length: int | None = None,
    batch_size: int | None = None,
    device: str | None = None,
    trust_remote_code: bool = False,
) -> Comparison:
    """Compare two models' accuracy, recall and false positives, overall and by group.

    Args:
        model: The first model, such as the original. It may be of any kind that `probe` takes.
        other: The second, such as the repaired one, with the same classes.
        texts: Strings, or pairs of strings. Empty ones are skipped.
        labels: The true class of each text. Without them, only agreement is measured.
        by: Columns to group the texts by: each name with a value for each text, or a DataFrame.
        max_drop: How many percentage points worse the second model may be, from 0 to 100.
        tokenizer: The tokenizer of both networks. By default each one's own.
        prompt: A template with `{text}`, and `{text_pair}` for pairs. A language model needs one.
        label_words: For a language model, the word that it answers with for each class.
        label_names: A name for each class, in the order of both models. By default their own.
        multi_label: Whether a text can have several classes, if the models do not say so.
        max_length: The length limit in tokens. By default each model's, up to 512.
        batch_size: Texts in one batch of a network.
        device: "cpu", "cuda" or "cuda:N". By default a GPU, if there is one.
        trust_remote_code: Whether a checkpoint may run its own code.

    Raises:
        InputError: If the models have different classes, or the texts or a column cannot be used.
    """
    check_integer("length limit", max_length, 1)
    check_integer("batch size", batch_size, 1)
    if not (max_drop is None or (isinstance(max_drop, Real) and 0 <= float(max_drop) <= 100)):
        raise InputError(f"The drop allowed cannot be {max_drop!r}; give points from 0 to 100.")
    parts, max_drop = read_texts(texts), None if max_drop is None else float(max_drop)
    columns = read_groups({} if by is None else by, len(parts))
    if not (rows := number_rows(parts, None)):
        raise InputError("Every text is empty; give some texts.")
    setup = inputs.setup_for(rows, max_length, prompt, label_words, label_names, multi_label)
    first, second = (
        load_predictor(own, rows, setup, tokenizer, device, trust_remote_code, batch_size)
        for own in (model, other)
    )
    if first.task is not second.task:
        raise InputError("Only one of the models is multi-label; compare two of the same kind.")
    if sorted(first.labels) != sorted(second.labels):
        raise InputError(
            f"One model has the classes {', '.join(first.labels)} and the other "
            f"{', '.join(second.labels)}; if those are alike and in order, give label names."
        )
    before = Corpus.predict(first, inputs.with_labels(rows, parts, labels, first))
    outputs, order = Corpus.predict(second, rows), list(map(second.labels.index, first.labels))
    aligned = Predictions(outputs.probabilities[:, order], outputs.predicted[:, order])
    groups = measure_groups(before, after := replace(before, predictions=aligned), columns)
    changed = [
        ChangedText(
            row=before.rows[index].number,
            text=" ‖ ".join(before.rows[index].parts),
            label=before.rows[index].label,
            before=first.class_names(before.predicted[index]),
            after=first.class_names(after.predicted[index]),
        )
        for index in indices_where((before.predicted != after.predicted).any(1))
    ]
    return Comparison(
        model=first.display_name,
        other=second.display_name,
        labels=list(first.labels),
        texts=len(rows),
        max_drop=max_drop,
        groups=groups,
        worst_before=worst_group(groups, "before"),
        worst_after=worst_group(groups, "after"),
        changed=changed,
        reasons=[] if max_drop is None else list(excess_drops(groups, max_drop)),
    )

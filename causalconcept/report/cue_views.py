"""Wording about cues that the console, the HTML reports and the gate share."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from causalconcept.cue_results import Check, ClassFlips, Cue, Example, Proof, Swap

# Fewer flips than this are no rate.
SEVERAL = 3
_CONTEXT_WORDS, _INSERTED_WORDS = 10, 24


def cue_name(cue: Cue, most: int | None = None) -> str:
    texts = cue.texts[:most] + ["…"] * (len(cue.texts[:most]) < len(cue.texts))
    return (" + " if cue.kind == "together" else ", ").join(texts)


def gate_verdict(flip_rate: float, max_flips: float, passed: bool) -> str:
    rate, limit = f"the largest flip rate, {flip_rate:.1%},", f"the limit of {max_flips:.1%}"
    if flip_rate > max_flips:
        return f"Failed: {rate} is above {limit}."
    if passed:
        return f"Passed: {rate} is within {limit}."
    return f"Failed: these texts are too few to show that the flips are within {limit}."


def quoted_name(result: Cue | Swap | Check) -> str:
    """Name a cue or a swap inside a sentence.

    Args:
        result: The cue, swap or check.
    """
    if isinstance(result, Check):
        return f"The check '{result.name}'"
    if isinstance(result, Swap):
        return f"'{result.old}' to '{result.new}'"
    return " + ".join(f"'{text}'" for text in result.texts)


def edits_of(result: Cue | Swap | Check) -> list[tuple[str, Proof]]:
    """List the edits that were tested, each as its name and its proof.

    Args:
        result: A cue, which has an insertion and a deletion, a swap or a check.
    """
    if isinstance(result, Check):
        return [(result.edit, result.edited)]
    name = quoted_name(result)
    if isinstance(result, Swap):
        return [(f"Swapping {name}", result.swapped)]
    return [(f"Inserting {name}", result.added), (f"Deleting {name}", result.removed)]


def worst_class(proof: Proof) -> ClassFlips | None:
    """Return the predicted class with the highest flip rate, or None if no text was edited.

    Args:
        proof: One edit's results.
    """
    return max(proof.classes, key=lambda counts: counts.flips.rate, default=None)


def surest_class(proof: Proof) -> ClassFlips | None:
    """Return the predicted class whose flip rate has the highest lower bound, or None."""
    return max(proof.classes, key=lambda own: (own.flips.low, own.flips.texts), default=None)


def by_mistakes(cues: Sequence[Cue]) -> list[Cue]:
    """Rank the cues that go with at least one more false positive than other texts have."""
    found = [cue for cue in cues if cue.beats_control and (cue.mistakes or 0) >= 1]
    return sorted(found, key=lambda cue: -(cue.mistakes or 0))


def describe_flips(edit: str, counts: ClassFlips) -> str:
    """Say in a sentence how many predictions of one class an edit and its control edit flip.

    Args:
        edit: The edit's name, from `edits_of`.
        counts: The class's flips.
    """
    return (
        f"{edit} flips {counts.flips.count} of {counts.flips.texts} texts predicted {counts.label} "
        f"({counts.flips.rate:.1%}), and a control edit {counts.control.count}."
    )


def worst_class_lines(results: Sequence[Cue | Swap]) -> list[str]:
    """Describe each class whose flip rate is significantly above the pooled rate."""
    return [
        describe_flips(edit, worst)
        for result in results
        for edit, proof in edits_of(result)
        if (worst := worst_class(proof)) and worst.flips.low > proof.flips.rate
    ]


def prediction_name(prediction: str | list[str]) -> str:
    return prediction if isinstance(prediction, str) else ", ".join(prediction) or "no label"


def marked_edit(example: Example) -> list[tuple[str, str]]:
    """A word diff of an edit with some context, as runs marked "same", "del" or "ins"."""
    old, new = example.text.split(), example.edited.split()
    if old == new:
        old, new = map(_with_visible_space, (example.text, example.edited))
    steps = SequenceMatcher(None, old, new, autojunk=len(old) > 2000).get_opcodes()
    runs = []
    for number, (step, start, end, new_start, new_end) in enumerate(steps):
        words = old[start:end]
        if step != "equal":
            added = new[new_start:new_end]
            added[_INSERTED_WORDS:] = ["…"] * (len(added) > _INSERTED_WORDS)
            runs += [("del", words), ("ins", added)]
            continue
        head = words[:_CONTEXT_WORDS] if number or len(steps) == 1 else []
        tail = words[-_CONTEXT_WORDS:] if number < len(steps) - 1 else []
        runs.append(("same", words if len(words) <= len(head + tail) else [*head, "…", *tail]))
    return [(kind, " ".join(words)) for kind, words in runs if words]


def _with_visible_space(text: str) -> list[str]:
    return re.sub(r"^ | $| {2,}|\t", " ␣ ", text).replace("\n", " ↵ ").split()

"""Wording about cues that the console, the HTML reports and the gate share."""

import shlex
from collections.abc import Sequence
from difflib import SequenceMatcher

from causalconcept.cue_results import ClassFlips, Cue, Example, Proof, Swap

_CONTEXT_WORDS = 10
# Legitimate features often show one sign, such as overriding any text.
_SIGNS_TO_SUSPECT = 2


def cue_name(cue: Cue) -> str:
    return (" + " if cue.kind == "together" else ", ").join(cue.texts)


def cue_options(cue: Cue) -> str:
    """Return the shell-quoted `--cue` options that name this cue."""
    quoted = ((text, shlex.quote(text)) for text in cue.texts)
    return " ".join(f"--cue{'=' if text.startswith('-') else ' '}{shell}" for text, shell in quoted)


def most_suspect(cues: Sequence[Cue]) -> Cue | None:
    """Return the first cue with enough signs of a shortcut to warn of, or None.

    Args:
        cues: The cues, strongest first.
    """
    return next((cue for cue in cues if len(cue.signs) >= _SIGNS_TO_SUSPECT), None)


def gate_verdict(flip_rate: float, max_flips: float, passed: bool) -> str:
    rate, limit = f"the largest flip rate, {flip_rate:.1%},", f"the limit of {max_flips:.1%}"
    if flip_rate > max_flips:
        return f"Failed: {rate} is above {limit}."
    if passed:
        return f"Passed: {rate} is within {limit}."
    return f"Failed: these texts are too few to show that the flips are within {limit}."


def quoted_name(result: Cue | Swap) -> str:
    """Name a cue or a swap inside a sentence.

    Args:
        result: The cue or swap.
    """
    if isinstance(result, Swap):
        return f"'{result.old}' to '{result.new}'"
    return " + ".join(f"'{text}'" for text in result.texts)


def edits_of(result: Cue | Swap) -> list[tuple[str, Proof]]:
    """List the edits that were tested, each as its name and its proof.

    Args:
        result: A cue, which has an insertion and a deletion, or a swap.
    """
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
    steps = SequenceMatcher(None, old, new, autojunk=len(old) > 2000).get_opcodes()
    runs = []
    for number, (step, start, end, new_start, new_end) in enumerate(steps):
        words = old[start:end]
        if step != "equal":
            runs += [("del", words), ("ins", new[new_start:new_end])]
            continue
        head = words[:_CONTEXT_WORDS] if number or len(steps) == 1 else []
        tail = words[-_CONTEXT_WORDS:] if number < len(steps) - 1 else []
        runs.append(("same", words if len(words) <= len(head + tail) else [*head, "…", *tail]))
    return [(kind, " ".join(words)) for kind, words in runs if words]

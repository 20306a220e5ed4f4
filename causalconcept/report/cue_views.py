"""What the console and the pages say of cues in the same words."""

import shlex
from collections.abc import Sequence
from difflib import SequenceMatcher

from causalconcept.cues.gate import describe, edits_of, worst_class
from causalconcept.cues.results import Cue, Example, Swap

_CONTEXT_WORDS = 10
# One sign alone, such as overriding any text, is common in words that rightly decide a class.
_SIGNS_TO_SUSPECT = 2


def cue_name(cue: Cue) -> str:
    return (" + " if cue.kind == "together" else ", ").join(cue.texts)


def cue_options(cue: Cue) -> str:
    """Give the cue as a shell must be given it."""
    quoted = ((text, shlex.quote(text)) for text in cue.texts)
    return " ".join(f"--cue{'=' if text.startswith('-') else ' '}{own}" for text, own in quoted)


def most_suspect(cues: Sequence[Cue]) -> Cue | None:
    return next((cue for cue in cues if len(cue.signs) >= _SIGNS_TO_SUSPECT), None)


def gate_verdict(flip_rate: float, max_flips: float, passed: bool) -> str:
    rate, limit = f"the largest flip rate, {flip_rate:.1%},", f"the limit of {max_flips:.1%}"
    if flip_rate > max_flips:
        return f"Failed: {rate} is above {limit}."
    if passed:
        return f"Passed: {rate} is within {limit}."
    return f"Failed: these texts are too few to show that the flips are within {limit}."


def worst_class_lines(found: Sequence[Cue | Swap]) -> list[str]:
    """Name each class whose flip rate the pooled rate hides."""
    return [
        describe(edit, worst)
        for own in found
        for edit, proof in edits_of(own)
        if (worst := worst_class(proof)) and worst.flips.low > proof.flips.rate
    ]


def prediction_name(prediction: str | list[str]) -> str:
    return prediction if isinstance(prediction, str) else ", ".join(prediction) or "no label"


def marked_edit(example: Example) -> list[tuple[str, str]]:
    """Give the words around the edit in runs, each "same", "del" or "ins"."""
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

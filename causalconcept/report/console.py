"""The console output of `explain`, `probe` and `repair`."""

from collections.abc import Iterable, Sequence
from typing import Any

from causalconcept.cue_results import Cue, Proof, Swap
from causalconcept.errors import printable
from causalconcept.report.cue_views import (
    cue_name,
    cue_options,
    gate_verdict,
    most_suspect,
    worst_class_lines,
)
from causalconcept.results import Concept, Effect

_KEYWORDS = 6


def overview(concepts: Sequence[Concept], control: Effect, cautions: Sequence[str]) -> str:
    """Format the table of concepts.

    Args:
        concepts: The ranked concepts.
        control: The effect of a random direction.
        cautions: The warnings to print below it.
    """
    toward = [printable(concept.pushes_toward or "-") for concept in concepts]
    width = max(map(len, [*toward, "Toward"]))
    lines = [f"Id  Effect  Texts  {'Toward':{width}}  Keywords"]
    lines += [
        f"{concept.id:2}  {concept.effect.mean:6.3f}  {concept.share:5.0%}  {label:{width}}  "
        + " · ".join(concept.keywords[:_KEYWORDS])
        + _significance_mark(concept.beats_control)
        for concept, label in zip(concepts, toward, strict=True)
    ]
    lines.append(f"    {control.mean:6.3f}  for a random direction")
    lines += [f"Weak: {caution}" for caution in cautions]
    return _joined(lines)


def cue_overview(cues: Sequence[Cue], note: str | None) -> str:
    """Format the table of cues, and the command to run next.

    Args:
        cues: The ranked cues.
        note: What to print if there are none.
    """
    if not cues:
        return printable(note or "")
    if suspect := most_suspect(cues):
        advice = f"Look first at {cue_name(suspect)}. {' '.join(suspect.signs)}"
    else:
        advice = "None has more than one sign of a shortcut; judge whether each should matter."
    options = cue_options(suspect) if suspect else "--cue WORD"
    command = f"causalconcept probe MODEL DATA {options} --out DIR"
    return _joined([*_cue_table(cues), advice, f"To test one: {command}"])


def probe_overview(
    cues: Sequence[Cue],
    swaps: Sequence[Swap],
    flip_rate: float,
    max_flips: float | None,
    reasons: Sequence[str],
) -> str:
    """Format the result of `probe`.

    Args:
        cues: The tested cues.
        swaps: The tested swaps.
        flip_rate: The largest flip rate of any class.
        max_flips: The gate's limit, or None for no gate.
        reasons: Why the gate failed, if it did.
    """
    lines = _cue_table(cues) if cues else []
    lines += [
        f"{swap.old} -> {swap.new} changes {swap.swapped.flips.count} of "
        f"{swap.swapped.flips.texts} predictions ({swap.swapped.flips.rate:.0%}), and a control "
        f"swap {swap.swapped.control.count}." + _significance_mark(swap.swapped.beats_control)
        for swap in swaps
    ]
    if max_flips is not None:
        lines += [gate_verdict(flip_rate, max_flips, not reasons), *reasons]
    if not reasons or flip_rate <= (max_flips or 0):
        lines += worst_class_lines([*cues, *swaps])
    return _joined(lines)


def repair_overview(
    verdict: str,
    reasons: Sequence[str],
    proofs: Iterable[tuple[Cue, Cue, Cue]],
    details: dict[str, Any],
) -> str:
    """Format the result of `repair`.

    Args:
        verdict: The verdict, such as "worked".
        reasons: The reasons for it.
        proofs: Each cue's results before, after, and after on the held-out texts.
        details: `Repair.details`.
    """
    lines = [f"The repair {verdict}.", *reasons]
    lines += [
        f"Flips from {cue_name(old)} in the worst class: {old.flip_rate:.1%} before and "
        f"{new.flip_rate:.1%} after; the limit is {details['max_flips']:.1%}. On held-out texts, "
        f"{held.added.flips.count + held.removed.flips.count} of "
        f"{held.added.flips.texts + held.removed.flips.texts} flip."
        for old, new, held in proofs
    ]
    for name, key in (("without", "other_texts"), ("with", "cued_texts")):
        group = details[key]
        line = f"On {group['texts']:,} held-out texts {name} the cue, "
        line += f"{group['agreement']['rate']:.1%} of the predictions are as they were"
        if accuracy := group["accuracy"]:
            was, now = accuracy["before"]["rate"], accuracy["after"]["rate"]
            line += f", and accuracy went from {was:.1%} to {now:.1%}"
        lines += [f"{line}."] * bool(group["texts"])
    return _joined(lines)


def _cue_table(cues: Sequence[Cue]) -> list[str]:
    toward = [printable(cue.pushes_toward) for cue in cues]
    width = max(map(len, [*toward, "Toward"]))
    lines = [
        "Predictions that a cue changes (and that a control edit does):",
        f"   Inserted      Deleted  Texts  {'Toward':{width}}  Cue",
    ]
    return lines + [
        f"{_rates(cue.added)}  {_rates(cue.removed)}  {cue.share:5.1%}  {label:{width}}  "
        + cue_name(cue)
        + _significance_mark(cue.beats_control)
        for cue, label in zip(cues, toward, strict=True)
    ]


def _rates(proof: Proof) -> str:
    rates = f"{proof.flips.rate:.0%} ({proof.control.rate:.0%})" if proof.flips.texts else "-"
    return f"{rates:>11}"


def _significance_mark(beats_control: bool) -> str:
    return "" if beats_control else "  (may be chance)"


def _joined(lines: Sequence[str]) -> str:
    return "\n".join(map(printable, lines))

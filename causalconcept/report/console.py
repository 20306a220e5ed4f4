"""The console output of `explain`, `probe` and `repair`."""

from collections.abc import Iterable, Sequence
from typing import Any

from causalconcept.cue_results import Check, Cue, Example, Proof, Swap
from causalconcept.errors import printable
from causalconcept.report import findings
from causalconcept.report.commands import command
from causalconcept.report.cue_views import (
    by_mistakes,
    cue_name,
    edits_of,
    gate_verdict,
    marked_edit,
    prediction_name,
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


def audit_overview(
    checks: Sequence[Check], cues: Sequence[Cue], notes: Sequence[str], trainable: bool
) -> str:
    """Format the likely flaws with their commands, what else was tried, and the table of cues.

    Args:
        checks: The checks, worst first.
        cues: The ranked cues.
        notes: Why there are no checks or no cues.
        trainable: Whether `repair` can fine-tune the model.
    """
    found = findings.findings(checks, cues, trainable)
    lines = [findings.summary(checks, cues)] if checks or cues else []
    for number, finding in enumerate(found, 1):
        lines += ["", f"{number}. {finding.title} {finding.evidence}"]
        lines += [f"   {_example(example)}" for example in finding.examples[:1]]
        lines += [f"   {finding.command}"]
    lines += [""] * bool(found) + findings.remarks(found, checks, notes, trainable)
    if cues:
        lines += ["", *_cue_table(cues)]
        if ranked := by_mistakes(cues):
            listed = "; ".join(f"{cue_name(cue, 3)} ({cue.mistakes:.0f})" for cue in ranked)
            lines.append(f"By the false positives that they go with: {listed}")
        lines.append(f"To test one: {command('probe', ['--cue', 'WORD'])}")
    return _joined(lines)


def _example(example: Example) -> str:
    marks = {"same": "{}", "ins": "[+{}+]", "del": "[-{}-]"}
    text = " ".join(marks[kind].format(words) for kind, words in marked_edit(example))
    return f"{text} ({prediction_name(example.before)} -> {prediction_name(example.after)})"


def probe_overview(
    cues: Sequence[Cue],
    swaps: Sequence[Swap],
    checks: Sequence[Check],
    flip_rate: float,
    max_flips: float | None,
    reasons: Sequence[str],
) -> str:
    """Format the result of `probe`.

    Args:
        cues: The tested cues.
        swaps: The tested swaps.
        checks: The checks that were run.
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
    lines += [f"{check.name}: {findings.check_evidence(check)}" for check in checks]
    if max_flips is not None:
        lines += [gate_verdict(flip_rate, max_flips, not reasons), *reasons]
    if not reasons or flip_rate <= (max_flips or 0):
        lines += worst_class_lines([*cues, *swaps])
    return _joined(lines)


def repair_overview(
    verdict: str,
    reasons: Sequence[str],
    proofs: Iterable[Sequence[Cue] | Sequence[Check]],
    remarks: Sequence[str],
    details: dict[str, Any],
) -> str:
    """Format the result of `repair`.

    Args:
        verdict: The verdict, such as "worked".
        reasons: The reasons for it.
        proofs: Each cue's and check's results before, after, and after on the held-out texts.
        remarks: Sentences on what still acts.
        details: `Repair.details`.
    """
    lines, has_cue = (
        [
            f"The repair {verdict}{' for the named cues alone' * bool(remarks and not reasons)}.",
            *reasons,
            *remarks,
        ],
        False,
    )
    for old, new, held in proofs:
        name = cue_name(old) if isinstance(old, Cue) else f"the check '{old.name}'"
        shares = [proof.flips for _, proof in edits_of(held)]
        has_cue |= isinstance(old, Cue)
        lines.append(
            f"Flips from {name} in the worst class: {old.flip_rate:.1%} before and "
            f"{new.flip_rate:.1%} after; the limit is {details['max_flips']:.1%}. On held-out "
            f"texts, {sum(own.count for own in shares)} of {sum(own.texts for own in shares)} flip."
        )
    for name, key in (
        (" without the cue" * has_cue, "other_texts"),
        (" with the cue", "cued_texts"),
    ):
        group = details[key]
        line = f"On {group['texts']:,} held-out texts{name}, "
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

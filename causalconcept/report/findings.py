"""What the console and the report open with: the failed checks and suspect cues, worst first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from causalconcept.cue_results import Check, Cue, Example, Share
from causalconcept.report.commands import remedy
from causalconcept.report.cue_views import SEVERAL, cue_name, surest_class

_SHOWN_WORDS, _MANY = 7, 0.1
_GROUP_CAUTION = (
    "A group word can rightly matter, as a country does to a news topic; judge by the examples."
)
BLACK_BOX_ADVICE = (
    "This model cannot be fine-tuned here. Retrain it on texts that are edited like these, and "
    "keep the command as a gate."
)


@dataclass(frozen=True)
class Finding:
    """One likely flaw, with its evidence as a sentence, and the command to run about it."""

    title: str
    evidence: str
    rate: float
    examples: list[Example]
    command: str
    is_group: bool = False


def findings(checks: Sequence[Check], cues: Sequence[Cue], trainable: bool) -> list[Finding]:
    """List the failed checks and the suspect cues, by their flip rates."""
    found = [_of_check(check, trainable) for check in checks if check.failed]
    found += [_of_cue(cue, trainable) for cue in cues if cue.suspect]
    shown: list[Finding] = []
    for finding in sorted(found, key=lambda finding: -finding.rate):
        # Each opens with another text, where one flipped.
        seen = {own.row for earlier in shown for own in earlier.examples[:1]}
        examples = sorted(
            finding.examples, key=lambda own: (own.before == own.after, own.row in seen)
        )
        shown.append(replace(finding, examples=examples))
    return shown


def summary(checks: Sequence[Check], cues: Sequence[Cue]) -> str:
    """Say how many checks failed, and how many cues look like shortcuts."""
    tried = [check for check in checks if check.edited.classes]
    failed, suspects = sum(check.failed for check in tried), sum(cue.suspect for cue in cues)
    counted = {0: "no cue looks", 1: "1 cue looks"}.get(suspects, f"{suspects} cues look")
    shortcuts = "shortcuts" if suspects > 1 else "a shortcut"
    return f"{failed or 'None'} of {len(tried)} checks failed, and {counted} like {shortcuts}."


def remarks(
    found: Sequence[Finding], checks: Sequence[Check], notes: Sequence[str], trainable: bool
) -> list[str]:
    """Return what to say after the findings: how to read them, and what else was tried."""
    lines = [_GROUP_CAUTION] * any(finding.is_group for finding in found)
    lines += [BLACK_BOX_ADVICE] * bool(found and not trainable)
    return [*lines, *_passed_lines(checks), *notes]


def relative_lines(
    named: Sequence[Cue], relatives: Sequence[Cue], checks: Sequence[Check]
) -> list[str]:
    """Say which relatives of the repaired cues still act, and give the command that adds them."""
    lines = [
        f"A relative of the cue still acts: inserting {cue_name(cue)} flips "
        f"{_rate(cue.added.flips)} texts. Repair the original again, with all parts of the flaw:"
        for cue in relatives
    ]
    texts = dict.fromkeys(text for cue in (*named, *relatives) for text in cue.texts)
    return lines + [remedy(True, texts, checks)] * bool(lines)


def _passed_lines(checks: Sequence[Check]) -> list[str]:
    """Name the checks that found nothing, and those that could not be tried."""
    passed = [check for check in checks if check.edited.classes and not check.failed]
    unclear = list(filter(_is_unclear, passed))
    passed = [check for check in passed if check not in unclear]
    kinds = {
        kind: ", ".join(check.name for check in passed if check.kind == kind)
        for kind in sorted({check.kind for check in passed})
    }
    listed = "; ".join(f"{kind} ({names})" for kind, names in kinds.items())
    untried = ", ".join(check.name for check in checks if not check.edited.classes)
    rates = ", ".join(f"{check.name} ({check.flip_rate:.0%})" for check in unclear)
    lines = {
        f"Unclear, as they flip both ways, by their wording or in too few texts: {rates}.": rates,
        f"Tried, without a clear effect: {listed}. The built-in words are English.": listed,
        f"Not tried, as no edit changes what the model reads: {untried}.": untried,
    }
    return [line for line, names in lines.items() if names]


def _is_unclear(check: Check) -> bool:
    counts = surest_class(check.edited)
    return bool(
        counts and counts.flips.count >= SEVERAL and counts.flips.low - counts.control.rate >= _MANY
    )


def check_evidence(check: Check) -> str:
    """Say in a sentence what a check's edit does to the class that it affects most surely."""
    if not (counts := surest_class(check.edited)):
        return "No edit changes what the model reads."
    toward = f", toward {check.pushes_toward}" * check.failed
    control = "a word that names no group" if check.kind == "group" else "a control edit"
    text = f"{check.edit} flips {_rate(counts.flips)} texts predicted {counts.label}{toward}; "
    text += f"{control} flips {counts.control.rate:.0%}."
    return text + f" These stand out: {', '.join(check.texts[:_SHOWN_WORDS])}." * bool(check.texts)


def _rate(share: Share) -> str:
    return f"{share.rate:.0%} ({share.low:.0%} to {share.high:.0%}) of {share.texts:,}"


def _of_check(check: Check, trainable: bool) -> Finding:
    title, command = f"The check '{check.name}' failed.", remedy(trainable, checks=[check])
    evidence, is_group = check_evidence(check), check.kind == "group"
    return Finding(title, evidence, check.flip_rate, check.edited.examples, command, is_group)


def _of_cue(cue: Cue, trainable: bool) -> Finding:
    verb, proof = ("Inserting", cue.added) if cue.added.flips.texts else ("Deleting", cue.removed)
    evidence = (
        f"It pushes toward {cue.pushes_toward}. {verb} it flips {_rate(proof.flips)} texts; a "
        f"control edit flips {proof.control.rate:.0%}. {' '.join(cue.signs)}"
    )
    title = f"The cue '{cue_name(cue, _SHOWN_WORDS)}' looks like a shortcut."
    return Finding(title, evidence, proof.flips.rate, proof.examples, remedy(trainable, cue.texts))

"""The verdicts on the paper's claims, as a table and as the sentences before it on the page."""

from pathlib import Path

from jinja2 import Template

from workflow.paper.deciding import what_would_decide
from workflow.paper.findings import Finding, findings
from workflow.paper.remarks import remarks
from workflow.paper.results import EvidenceResults
from workflow.paper.seed_tables import INTERVALS
from workflow.paper.verdicts import (
    LEAST_WITHOUT_PAPER,
    SHARE_OF_PAPER,
    VERDICTS,
    count_verdicts,
    judge,
)
from workflow.report.table import Cell, Number, Remark, Table

_SENTENCES = Path(__file__).with_name("templates") / "verdicts.html.jinja"


def judged(evidence: EvidenceResults) -> list[tuple[Finding, str, str]]:
    """Return each claim with its verdict and footnote, in the order of the verdicts."""
    listed = [(found, *judge(found)) for found in findings(evidence)]
    return sorted(listed, key=lambda claim: [*VERDICTS].index(claim[1]))


def claims(evidence: EvidenceResults) -> Table:
    rows: list[list[Cell]] = []
    sentences = []
    for found, verdict, note in (listed := judged(evidence)):
        ours, decider = found.ours, what_would_decide(found, verdict)
        note, form = " ".join([note, *remarks(found)]).strip(), _format(found)
        rows.append(
            [
                found.claim.text,
                Remark(f"{verdict} at {evidence.config.scale} scale", note),
                Number(found.paper, "+z.3f"),
                Number(ours[0], form, interval=(ours[1], ours[2])) if ours else Number(None, ""),
                Number(found.threshold, "g"),
                found.claim.statistic,
                decider,
            ]
        )
        sentences.append(
            {"place": [*VERDICTS].index(verdict), "verdict": verdict, "decider": decider}
            | {"meaning": VERDICTS[verdict].meaning, "text": found.claim.text}
            | {"evidence": _in_words(found), "note": "" if note == decider else note}
        )
    caption = (
        f"{count_verdicts([verdict for _, verdict, _ in listed])} A claim does not hold if none of "
        "its interval is above the threshold, which is in the config. It holds if all of it is, no "
        f"fit behind it failed, and our figure is at least {SHARE_OF_PAPER:.0%} of the paper's, or "
        f"{LEAST_WITHOUT_PAPER} where the paper has none above 0. It is too small if the interval "
        f"includes the threshold but ends below the paper's figure. {INTERVALS} over test rows and "
        "seeds. A small run does not refute a full one."
    )
    header = ["Claim", "Verdict", "Paper", "Ours", "Threshold", "The figure is", "To decide it"]
    template = Template(_SENTENCES.read_text(encoding="utf-8"), autoescape=True, trim_blocks=True)
    preface = template.render(sentences=sentences)
    return Table("The paper's claims", evidence.caption(caption), header, rows, preface=preface)


def _format(found: Finding) -> str:
    """Show another digit where a bound would round to the threshold, as its side decides."""
    bounds = found.ours[1:] if found.ours else []
    return "+z.4f" if any(abs(bound - found.threshold) < 5e-4 for bound in bounds) else "+z.3f"


def _in_words(found: Finding) -> str:
    if not found.ours:
        return ""
    value, low, high = (format(each, _format(found)) for each in found.ours)
    span = f" ({low} to {high})" if low != high else ""
    papers = "gives no figure" if found.paper is None else f"has {found.paper:+z.3f}"
    return f"We measure {value}{span}, and the paper {papers}. That is {found.claim.statistic}."

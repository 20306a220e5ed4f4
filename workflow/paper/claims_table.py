"""The table of verdicts on the paper's claims."""

from workflow.paper.results import EvidenceResults
from workflow.paper.seed_tables import INTERVALS
from workflow.paper.verdicts import (
    LEAST_WITHOUT_PAPER,
    SHARE_OF_PAPER,
    count_verdicts,
    findings,
    judge,
)
from workflow.report.table import Cell, Number, Remark, Table


def claims(evidence: EvidenceResults) -> Table:
    rows: list[list[Cell]] = []
    verdicts = []
    for found in findings(evidence):
        verdict, note = judge(found)
        verdicts.append(verdict)
        ours = found.ours
        rows.append(
            [
                found.claim.text,
                Remark(f"{verdict} at {evidence.config.scale} scale", note),
                Number(found.paper, "+z.3f"),
                Number(ours[0], "+z.3f", interval=(ours[1], ours[2])) if ours else Number(None, ""),
                Number(found.threshold, "g"),
                found.claim.statistic,
            ]
        )
    caption = (
        f"{count_verdicts(verdicts)} A claim does not hold if none of its interval is above the "
        "threshold, which is in the config. It holds if all of it is, no fit behind it failed, and "
        f"our figure is at least {SHARE_OF_PAPER:.0%} of the paper's, or {LEAST_WITHOUT_PAPER} "
        f"where the paper has none above 0. {INTERVALS} over test rows and seeds. A small run does "
        "not refute a full one: the stage budgets tells whether verdicts on ACE and ΔAcc change "
        f"with the steps, but only for {evidence.topic_bert}."
    )
    header = ["Claim", "Verdict", "Paper", "Ours", "Threshold", "The figure is"]
    return Table("The paper's claims", evidence.caption(caption), header, rows)

"""The verdict on each of the paper's claims, and on the targets set for the default method."""

from collections.abc import Iterator

from workflow.experiments.paper import PAPER_BASELINES
from workflow.report.evidence_results import INTERVALS, Evidence, Group
from workflow.report.judging import (
    LEAST_WITHOUT_PAPER,
    SHARE_OF_PAPER,
    count_verdicts,
    findings,
    judge,
)
from workflow.report.results import RunResult
from workflow.report.table import Cell, Number, Remark, Table

SHARE_OF_SEEDS = 0.8
SHAPES_TO_FIND = 4
LARGEST_COSINE = 0.8
_PAPER_METHODS = (*PAPER_BASELINES, "causalconcept")


def claims(evidence: Evidence) -> Table:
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


def targets(evidence: Evidence) -> Table:
    rows: list[list[Cell]] = [
        [target, "met" if met else "missed", measured]
        for target, met, measured in (
            *_by_seed(evidence),
            *_distinct_and_strong(evidence),
            *_against_the_paper(evidence),
        )
    ]
    caption = f"What the default method, {evidence.default_label}, has to achieve."
    return Table("Targets", evidence.caption(caption), ["Target", "Result", "Measured"], rows)


def _by_seed(evidence: Evidence) -> Iterator[tuple[str, bool, str]]:
    def count(group: Group, passed: list[bool]) -> tuple[bool, str]:
        seeds = len(group["runs"])
        return sum(passed) >= SHARE_OF_SEEDS * seeds, f"{sum(passed)} of {seeds} seeds"

    for group in evidence.groups("shapes", method=evidence.default):
        passed = [
            run["causal_found"] >= SHAPES_TO_FIND and not run["misranked"]
            for run in _fitted(evidence, group)
        ]
        target = f"{SHAPES_TO_FIND} causal shapes found and no other shape above one of them"
        yield f"{evidence.config.dataset_label(group['dataset'])}: {target}", *count(group, passed)
    (group,) = evidence.groups("shortcut", method=evidence.default)
    passed = [bool(run["shortcut_on_top"]) for run in _fitted(evidence, group)]
    result = count(group, passed) if evidence.shortcut_learned else (False, "it was not learned")
    yield "The shortcut among the top 3 concepts, and the decoy not", *result


def _distinct_and_strong(evidence: Evidence) -> Iterator[tuple[str, bool, str]]:
    experiments = ("main", "shapes", "planted", "shortcut")
    groups = evidence.groups(*experiments, method=evidence.default)
    cosines = [run["largest_cosine"] for group in groups for run in _fitted(evidence, group)]
    largest = max(cosines, default=1)
    target = f"No two concepts above {LARGEST_COSINE} in absolute cosine"
    yield target, largest <= LARGEST_COSINE, f"at most {largest:.2f} in {len(cosines)} fits"
    leads = [group["measures"].get("top_three_less_control", [0, 0]) for group in groups]
    ahead, clearly = (sum(lead[place] > 0 for lead in leads) for place in (0, 1))
    yield (
        "A top three whose erased effect beats the variance-matched control's",
        ahead == len(groups),
        f"for {ahead} of {len(groups)} classifiers, {clearly} of them by the whole interval",
    )


def _against_the_paper(evidence: Evidence) -> Iterator[tuple[str, bool, str]]:
    """Each rival is judged by erased effect or by ICE, whichever serves it better."""
    methods = evidence.summaries["methods"]
    for measure, name in (("f1", "mean F1"), ("rank_correlation", "rank correlation")):
        ours = methods[evidence.default][measure][0]
        theirs, rival = max(
            (methods[method][key][0], method)
            for method in _PAPER_METHODS
            for key in (measure, f"{measure}_by_ice")
        )
        measured = f"{ours:.2f} against {theirs:.2f} for {evidence.config.method_label(rival)}"
        yield f"A higher {name} than each of the paper's five methods", ours > theirs, measured


def _fitted(evidence: Evidence, group: Group) -> list[RunResult]:
    return [run for run in evidence.runs_of(group) if "failed" not in run]

"""The verdict on a claim: what its interval says, unless an objection overrules that.

To add a verdict, write a function that gives its reason or None, and list it in `OBJECTIONS`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from workflow.paper.budget_sweeps import lead_at, sweep_of
from workflow.paper.claims import OVERALL, Claim, claims
from workflow.paper.experiments import CONTROL, PAPER_BASELINES
from workflow.paper.out_of_distribution import BY_REMOVAL, is_out_of_distribution
from workflow.paper.results import FAILURES, GROUP, EvidenceResults, frame_name
from workflow.report.intervals import mean_over_tasks
from workflow.report.measures import Measures

# Set after the results were seen, as docs/results.md says.
SHARE_OF_PAPER = 0.5
LEAST_WITHOUT_PAPER = 0.01


@dataclass(frozen=True)
class Finding:
    """A claim with the paper's figure, ours with its interval, and the rows behind ours."""

    claim: Claim
    paper: float | None
    ours: list[float] | None
    rows: Measures
    measures: set[str]
    evidence: EvidenceResults
    remark: str = ""

    @property
    def threshold(self) -> float:
        return getattr(self.evidence.config.evidence.thresholds, self.claim.kind)

    @property
    def by_interval(self) -> str:
        return verdict(self.ours, self.threshold)

    @property
    def failures(self) -> str:
        """A sentence that names the failed fits, or nothing if there are none."""
        return self.naming("Fits failed or collapsed", lambda run: bool(run.notes(*FAILURES)))

    def naming(self, fault: str, has_it: Callable[[Measures], bool]) -> str:
        counts = []
        for group in self.rows.groups(*GROUP):
            if faulty := sum(map(has_it, runs := list(group.groups("seed")))):
                name = {key: self.evidence.name(key, group.key(key)) for key in GROUP}
                usual = group.key("n_concepts") == self.evidence.config.n_concepts
                size = "" if usual else f" with {name['n_concepts']} concepts"
                counts.append(
                    f"{name['method']}{size} for {name['model']} on {name['dataset']}, in "
                    f"{faulty} of {len(runs)} seeds"
                )
        return f"{fault}: {'; '.join(counts)}." if counts else ""


def verdict(interval: list[float] | None, threshold: float) -> str:
    """Return what the interval alone says."""
    if interval is None:
        return "inconclusive"
    _, low, high = interval
    return "holds" if low > threshold else "does not hold" if high <= threshold else "inconclusive"


def _by_construction(found: Finding) -> str | None:
    return found.claim.by_construction if found.by_interval == "holds" else None


def _budget_decides(found: Finding) -> str | None:
    """The stage budgets fits one cell of Table 1 again, so it can speak to that cell's claims."""
    measure = {"best_ace": "ace", "best_delta_acc": "delta_acc"}.get(found.claim.kind)
    cells = set(found.rows.by("dataset", "model").index)
    if not measure or cells != {(found.evidence.config.topic_data, "bert")}:
        return None
    sweep = sweep_of(found.evidence.consulted, "steps")
    leads = {
        steps: lead
        for steps in sorted(sweep.get("causalconcept", ()))
        if (lead := lead_at(sweep, steps, measure, PAPER_BASELINES)) is not None
    }
    if len({lead > 0 for lead in leads.values()}) < 2:
        return None
    each = ", ".join(f"{lead:+.3f} at {steps:,}" for steps, lead in leads.items())
    return (
        f"At this scale's budget alone: {found.by_interval}. In the stage budgets, with fewer "
        f"seeds, the lead is {each} steps."
    )


def _failed_fit(found: Finding) -> str | None:
    """A failed seed is left out or counts as 0, so either side's failure can make a lead."""
    won = found.by_interval == "holds" and not found.claim.predicts_failure
    return found.failures or found.remark if won else None


def _out_of_distribution(found: Finding) -> str | None:
    won = found.by_interval == "holds" and found.measures & BY_REMOVAL
    fault = "Removals give the decoder out-of-distribution input"
    return found.naming(fault, is_out_of_distribution) if won else None


def _much_smaller(found: Finding) -> str | None:
    if not found.ours or found.by_interval != "holds":
        return None
    if found.paper is not None and found.paper > 0:
        least, reason = SHARE_OF_PAPER * found.paper, f"{SHARE_OF_PAPER:.0%} of the paper's"
    else:
        least, reason = LEAST_WITHOUT_PAPER, f"{LEAST_WITHOUT_PAPER}"
    return f"Our figure is under {reason}." if found.ours[0] < least else None


@dataclass(frozen=True)
class Objection:
    verdict: str
    counted: tuple[str, str]  # what follows a count of one, and of more
    reason: Callable[[Finding], str | None]


# The first that has a reason decides.
OBJECTIONS = (
    Objection(
        "depends on the budget",
        ("depends on the budget", "depend on the budget"),
        _budget_decides,
    ),
    Objection(
        "true by construction",
        ("is true by construction", "are true by construction"),
        _by_construction,
    ),
    Objection(
        "rests on a failed fit", ("rests on a failed fit", "rest on a failed fit"), _failed_fit
    ),
    Objection(
        "rests on out-of-distribution removals",
        ("rests on out-of-distribution removals", "rest on out-of-distribution removals"),
        _out_of_distribution,
    ),
    Objection(
        "same sign, much smaller",
        ("has the same sign but is much smaller", "have the same sign but are much smaller"),
        _much_smaller,
    ),
)


def judge(found: Finding) -> tuple[str, str]:
    """Return the verdict and its footnote, which names failed fits whatever the verdict."""
    for objection in OBJECTIONS:
        if reason := objection.reason(found):
            return objection.verdict, " ".join(dict.fromkeys([reason, found.failures])).strip()
    return found.by_interval, found.failures or found.remark


def count_verdicts(verdicts: list[str]) -> str:
    """Say how many claims got each verdict. An objection that none met is left out."""
    phrases = {
        "holds": ("holds", "hold"),
        **{each.verdict: each.counted for each in OBJECTIONS if each.verdict in verdicts},
        "does not hold": ("does not hold", "do not hold"),
        "inconclusive": ("is inconclusive", "are inconclusive"),
    }
    *first, last = (
        f"{(count := verdicts.count(name))} {words[count != 1]}" for name, words in phrases.items()
    )
    return f"Of {len(verdicts)} claims, {', '.join(first)} and {last}."


def findings(evidence: EvidenceResults) -> Iterator[Finding]:
    """Pair each recorded figure with its claim, by their order among those of their kind."""
    waiting = list(evidence.values("intervals")["claims"])
    for claim in claims(evidence.config):
        if not claim.compute:
            yield _by_causal_score(claim, evidence)
        # Records of an earlier release may lack a claim.
        elif record := next((each for each in waiting if each["kind"] == claim.kind), None):
            waiting.remove(record)
            behind = _behind(claim.compute, evidence)
            yield Finding(claim, record["paper"], record["ours"], *behind, evidence)


def _by_causal_score(claim: Claim, evidence: EvidenceResults) -> Finding:
    """CausalConcept's paired lead over the better rival, on the leaderboard's tasks that count."""
    methods = ("causalconcept", "conceptshap", CONTROL)
    board = evidence.consulted.where(experiment="leaderboard")
    kinds = (
        board.where(measure="counts").by("dataset", column="note").drop("edits", errors="ignore")
    )
    rows = board.where(method=methods, dataset=[*kinds.index], measure="causal_score")
    ours, *rivals = (rows.where(method=name).by("dataset", "seed") for name in methods)
    leads = [lead for rival in rivals if (lead := mean_over_tasks(ours - rival, kinds.to_dict()))]
    if len(leads) < len(rivals):
        remark = "It needs the target leaderboard, with these three methods."
        return Finding(claim, None, None, Measures.of([]), set(), evidence, remark)
    failed = len(rows.notes("causal_score")) + len(board.where(method=methods).notes("failed"))
    remark = f"{failed} of the {len(rows)} fits had no result, and score 0." if failed else ""
    return Finding(claim, None, list(min(leads)), Measures.of([]), set(), evidence, remark)


def _behind(compute: Callable[..., Any], evidence: EvidenceResults) -> tuple[Measures, set[str]]:
    """Run a claim with a look-up that notes the rows and measures it is asked for."""
    rows, measures = Measures.of([]), set()

    def note(experiment: str, measure: str, zero_if_failed: bool = False, **wanted: Any) -> float:
        nonlocal rows
        name = "main" if experiment == OVERALL else frame_name(experiment)
        rows += evidence.measures.where(experiment=name, **wanted)
        measures.add(measure)
        return 1

    compute(note)
    return rows, measures

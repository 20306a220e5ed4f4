"""The verdict on a claim: what its interval says, unless an objection overrules that.

To add a verdict, write a function that gives its reason or None, and list it in `OBJECTIONS`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workflow.evidence.claims import Claim, claims, pooled_experiments, verdict
from workflow.experiments.budgets import BUDGETS
from workflow.experiments.paper import PAPER_BASELINES
from workflow.jobs.records import read_record
from workflow.report.budget_results import BudgetResults, Sweep, lead_at
from workflow.report.building import built_outputs, plan_file, reads
from workflow.report.evidence_results import Evidence, Group, has_failed
from workflow.report.off_data import BY_REMOVAL, is_off_data
from workflow.report.results import RunResult

# Set after the results were seen, as docs/results.md says.
SHARE_OF_PAPER = 0.5
LEAST_WITHOUT_PAPER = 0.01


@dataclass(frozen=True)
class Finding:
    """A claim with the paper's figure, ours with its interval, and the fits behind ours."""

    claim: Claim
    paper: float | None
    ours: list[float] | None
    threshold: float
    groups: list[Group]
    measures: set[str]
    evidence: Evidence

    @property
    def by_interval(self) -> str:
        return verdict(self.ours, self.threshold)

    @property
    def failures(self) -> str:
        """A sentence that names the failed fits, or nothing if there are none."""
        return self.naming("Fits failed or collapsed", has_failed)

    def naming(self, fault: str, has_it: Callable[[RunResult], bool]) -> str:
        name, counts = self.evidence.name, []
        for group in self.groups:
            if faulty := sum(map(has_it, self.evidence.runs_of(group))):
                usual = group["n_concepts"] == self.evidence.config.n_concepts
                size = "" if usual else f" with {group['n_concepts']} concepts"
                counts.append(
                    f"{name(group, 'method')}{size} for {name(group, 'model')} on "
                    f"{name(group, 'dataset')}, in {faulty} of {len(group['runs'])} seeds"
                )
        return f"{fault}: {'; '.join(counts)}." if counts else ""


def _by_construction(found: Finding) -> str | None:
    return found.claim.by_construction if found.by_interval == "holds" else None


def _budget_decides(found: Finding) -> str | None:
    """The stage budgets fits one cell of Table 1 again, so it can speak to that cell's claims."""
    measure = {"best_ace": "ace", "best_delta_acc": "delta_acc"}.get(found.claim.kind)
    cells = {(group["dataset"], group["model"]) for group in found.groups}
    if not measure or cells != {(found.evidence.config.topic_data, "bert")}:
        return None
    sweep = _by_steps(found.evidence.folder)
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


def _by_steps(run: Path) -> Sweep:
    """Empty unless that experiment has run. A working folder may hold records of other settings."""
    if not (plan := plan_file(run, BUDGETS)).is_file():
        return {}
    if (run / "logs").is_dir() and "steps_claims" not in built_outputs(run):
        return {}
    names = reads(read_record(plan)["values"], "steps_claims")
    return BudgetResults(run, BUDGETS.plan_record, names).by_steps


def _failed_fit(found: Finding) -> str | None:
    """A failed seed is left out or counts as 0, so either side's failure can make a lead."""
    won = found.by_interval == "holds" and not found.claim.predicts_failure
    return found.failures if won else None


def _off_data(found: Finding) -> str | None:
    won = found.by_interval == "holds" and found.measures & BY_REMOVAL
    return found.naming("Removals push the decoder off its data", is_off_data) if won else None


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
        "rests on removals off the data",
        ("rests on removals off the data", "rest on removals off the data"),
        _off_data,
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
    return found.by_interval, found.failures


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


def findings(evidence: Evidence) -> Iterator[Finding]:
    """Pair each recorded figure with its claim, by their order among those of their kind."""
    waiting = list(evidence.summaries["claims"])
    for claim in claims(evidence.config):
        # Records of an earlier release may lack a claim.
        if record := next((each for each in waiting if each["kind"] == claim.kind), None):
            waiting.remove(record)
            threshold = getattr(evidence.config.evidence.thresholds, claim.kind)
            behind = _behind(claim, evidence)
            yield Finding(claim, record["paper"], record["ours"], threshold, *behind, evidence)


def _behind(claim: Claim, evidence: Evidence) -> tuple[list[Group], set[str]]:
    """Run the claim with a look-up that notes the groups and measures it is asked for."""
    pooled = pooled_experiments(evidence.summaries["ground_truth"])
    groups: list[Group] = []
    measures: set[str] = set()

    def note(experiment: str, measure: str, zero_if_failed: bool = False, **wanted: Any) -> float:
        found = evidence.groups(*pooled.get(experiment, [experiment]), **wanted)
        groups.extend(group for group in found if group not in groups)
        measures.add(measure)
        return 1

    claim.compute(note)
    return groups, measures

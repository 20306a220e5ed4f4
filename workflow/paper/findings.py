"""Each claim's figure, gathered from the stage that measured it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from workflow.evaluation.measures import MEASURES
from workflow.paper.budget_sweeps import lead_at, sweep_of
from workflow.paper.claims import OVERALL, Claim, claims
from workflow.paper.experiments import CONTROL, PAPER_BASELINES
from workflow.paper.results import FAILURES, GROUP, EvidenceResults, frame_name
from workflow.report.intervals import mean_over_tasks
from workflow.report.measures import Measures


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
    seeds: int = 0
    share_of_rows: float = 0  # of the interval's variance, that due to the test rows

    @property
    def threshold(self) -> float:
        return getattr(self.evidence.config.evidence.thresholds, self.claim.kind)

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


def findings(evidence: EvidenceResults) -> Iterator[Finding]:
    """Pair each claim with its recorded figure, by their order among those of their kind."""
    stages = [evidence, *(each for each in evidence.others if isinstance(each, EvidenceResults))]
    seen: Counter[str] = Counter()
    for claim in claims(evidence.config):
        place, seen[claim.kind] = seen[claim.kind], seen[claim.kind] + 1
        recorded = (
            (stage, record)
            for stage in stages
            for record in [each for each in stage.pooled["claims"] if each["kind"] == claim.kind][
                place : place + 1
            ]
        )
        if not claim.compute:
            yield _by_causal_score(claim, evidence)
        elif pair := next(recorded, None):
            yield _at_the_papers_budget(_from_record(claim, *pair))
        else:
            yield _unmeasured(claim, evidence, "It needs the whole target evidence.")


def _unmeasured(claim: Claim, evidence: EvidenceResults, remark: str) -> Finding:
    return Finding(claim, None, None, Measures.of([]), set(), evidence, remark)


def _from_record(claim: Claim, evidence: EvidenceResults, record: dict[str, Any]) -> Finding:
    rows, measures = Measures.of([]), set()
    for experiment, measure, wanted in claim.reads():
        name = "main" if experiment == OVERALL else frame_name(experiment)
        rows += evidence.measures.where(experiment=name, **wanted)
        measures.add(measure)
    return Finding(
        claim,
        record["paper"],
        record["ours"],
        rows,
        measures,
        evidence,
        seeds=len(list(rows.groups("seed"))),
        share_of_rows=record.get("share_of_rows", 0),
    )


def _at_the_papers_budget(found: Finding) -> Finding:
    """The stage budgets fits one cell of Table 1 for longer, and then judges that cell's claims."""
    config, sweep = found.evidence.config, sweep_of(found.evidence.consulted, "steps")
    measure = {"best_ace": "ace", "best_delta_acc": "delta_acc"}.get(found.claim.kind)
    cells = set(found.rows.by("dataset", "model").index)
    steps = max(sweep.get("causalconcept", ()), default=0)
    if (
        not measure
        or cells != {(config.topic_data, "bert")}
        or steps <= (config.budget.steps or steps)
    ):
        return found
    fitted = [name for name in ("causalconcept", *PAPER_BASELINES) if steps in sweep.get(name, ())]
    seeds = len(list(sweep["causalconcept"][steps].groups("seed")))
    if seeds < 2 or not (lead := lead_at(sweep, steps, measure, PAPER_BASELINES)):
        caveat = "; longer fits may change it, but the stage budgets lacks the seeds to judge"
        return replace(found, claim=replace(found.claim, statistic=found.claim.statistic + caveat))
    rows = [Measures(sweep[name][steps].frame.assign(method=name)) for name in fitted]
    rivals = ", ".join(map(config.method_label, fitted[1:]))
    statistic = (
        f"its {MEASURES[measure].title} minus the best of {rivals}, "
        f"after {steps:,} steps; the interval is over {seeds} seeds alone"
    )
    return replace(
        found,
        claim=replace(found.claim, statistic=statistic),
        ours=list(lead),
        rows=sum(rows, Measures.of([])),
        measures={measure},
        seeds=seeds,
        share_of_rows=0,
    )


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
        return _unmeasured(claim, evidence, remark)
    failed = len(rows.notes("causal_score")) + len(board.where(method=methods).notes("failed"))
    remark = f"{failed} of the {len(rows)} fits had no result, and score 0." if failed else ""
    seeds = len(list(rows.groups("seed")))
    return Finding(claim, None, list(min(leads)), Measures.of([]), set(), evidence, remark, seeds)

"""Intervals, paired differences and verdicts, on numbers whose truth is known."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.helpers import SMOKE, planned, results_of
from workflow.benchmark import load_config
from workflow.evaluation.resampling import means, over_seeds, summary
from workflow.paper.claims import claims
from workflow.paper.experiments import CONTROLS
from workflow.paper.intervals import summarise
from workflow.paper.paper_values import PaperValues
from workflow.paper.results import GROUP
from workflow.paper.samples import Samples
from workflow.paper.verdicts import count_verdicts, findings, judge, verdict
from workflow.report.measures import Measures

RESAMPLES = 400


@pytest.mark.parametrize(("between_seeds", "between_rows"), [(1, 0), (0, 10), (1, 10)])
def test_intervals_cover_the_truth_about_as_often_as_they_say(between_seeds, between_rows):
    random, covered = np.random.default_rng(0), 0
    for _ in range(300):
        values = between_seeds * random.normal(size=(5, 1)) + between_rows * random.normal(size=100)
        _, low, high = summary(over_seeds(means(values, RESAMPLES)))
        covered += low <= 0 <= high
    assert 0.9 < covered / 300 < 0.99


def test_a_difference_is_paired_by_row():
    rows = np.random.default_rng(0).normal(size=(1, 50))
    first, second = (over_seeds(means(rows + shift, RESAMPLES)) for shift in (0.01, 0))
    assert summary(first)[2] - summary(first)[1] > 0.3
    assert summary(first - second) == approx([0.01] * 3)


@pytest.mark.parametrize(
    ("interval", "expected"),
    [
        ([0.2, 0.11, 0.3], "holds"),
        ([0.2, 0.1, 0.3], "inconclusive"),
        ([0.0, -0.1, 0.1], "does not hold"),
        (None, "inconclusive"),
    ],
)
def test_the_rule_for_a_verdict(interval, expected):
    assert verdict(interval, 0.1) == expected


def findings_in(run):
    return {found.claim.text: found for found in findings(results_of(run, "evidence"))}


@pytest.fixture(scope="module")
def stored(stored_run):
    return findings_in(stored_run)


def with_row(found, where, **row):
    """The finding, with a further row for the first seed of a fit behind it."""
    fit = found.rows.where(**where)
    key = {column: fit.key(column) for column in (*GROUP, "seed")}
    return replace(found, rows=Measures.of([key | row]) + found.rows)


CAUSAL = "CausalConcept tells causal factors from correlated ones"
WON, LOST = [0.5, 0.4, 0.6], [-0.5, -0.6, -0.4]


@pytest.mark.parametrize(
    ("paper", "ours", "expected"),
    [
        (0.2, 0.1, "holds"),
        (0.2, 0.09, "same sign, much smaller"),
        (None, 0.01, "holds"),
        (None, 0.009, "same sign, much smaller"),
        (-0.2, 0.009, "same sign, much smaller"),
        (0.2, 0.0005, "inconclusive"),
    ],
)
def test_a_claim_holds_only_by_a_size_that_matters(stored, paper, ours, expected):
    found = stored["The causality loss is needed"]
    assert judge(replace(found, paper=paper, ours=[ours, ours - 0.001, 1]))[0] == expected


@pytest.mark.parametrize("failure", ["failed", "decoder_failed"])
@pytest.mark.parametrize(
    ("text", "method"),
    [
        ("The causality loss is needed", "causalconcept"),
        ("The causality loss is needed", "no_causality_loss"),
        ("The lead over ConceptSHAP grows with confounding", "conceptshap"),
    ],
)
def test_no_claim_is_won_if_a_fit_on_either_side_failed(stored, text, method, failure):
    found = replace(stored[text], ours=WON)
    assert judge(found) == ("holds", "")
    evidence = found.evidence
    found = with_row(found, {"method": method}, measure=failure, note="it collapsed")
    outcome, note = judge(found)
    assert outcome == "rests on a failed fit"
    assert evidence.config.method_label(method) in note and "in 1 of" in note
    assert judge(replace(found, ours=LOST)) == ("does not hold", note)


@pytest.mark.parametrize(
    ("text", "share", "expected"),
    [
        ("The causality loss is needed", 0.6, "rests on out-of-distribution removals"),
        ("The causality loss is needed", 0.4, "holds"),
        ("Later layers are more coherent", 0.6, "holds"),
    ],
)
def test_no_claim_on_effects_is_won_by_out_of_distribution_removals(stored, text, share, expected):
    found = replace(stored[text], ours=[5, 4, 6])
    found = with_row(found, {}, measure="ace_off_data", value=share)
    outcome, note = judge(found)
    assert outcome == expected and ("in 1 of" in note) == (expected != "holds")
    assert judge(replace(found, ours=LOST))[0] == "does not hold"


def test_a_collapse_is_evidence_for_the_claim_that_predicts_it(stored):
    found = replace(stored["Learning collapses at 50 concepts and more"], ours=WON)
    found = with_row(found, {"n_concepts": 100}, measure="failed", note="it collapsed")
    outcome, note = judge(found)
    assert outcome == "holds" and "CausalConcept with 100 concepts" in note


def test_a_claim_that_any_method_would_pass_is_marked(stored):
    found = stored["Dropping unused concepts never hurts RAcc"]
    assert judge(found)[0] == "true by construction"
    assert judge(replace(found, ours=LOST))[0] == "does not hold"
    for counts, marked in (([3, 5, 10], True), ([2, 5, 10], False)):
        listed = claims(load_config("cpu", {"concept_counts": counts}))
        (claim,) = (one for one in listed if one.kind == "best_count_is_near_the_classes")
        assert bool(claim.by_construction) == marked


def test_a_verdict_that_more_steps_reverse_depends_on_the_budget(stored):
    marked = [text for text, found in stored.items() if judge(found)[0].startswith("depends")]
    assert marked == [
        f"CausalConcept has the best {name} for BERT on AG News" for name in ("ACE", "ΔAcc")
    ]
    assert "-0.013 at 938, +0.015 at 9,375, +0.034 at 93,750" in judge(stored[marked[0]])[1]


@pytest.mark.slow
@pytest.mark.parametrize("state", ["not run", "out of date", "ahead throughout"])
def test_only_a_reversal_that_was_measured_makes_it_depend_on_the_budget(
    stored_run, tmp_path, state
):
    records = shutil.copytree(stored_run / "records", tmp_path / "records")
    if state == "not run":
        (records / "plan_budgets.json").unlink()
    elif state == "out of date":
        (tmp_path / "logs").mkdir()
    else:
        for file in records.glob("evaluate-*-causalconcept_s938-*"):
            record = json.loads(file.read_text())
            for values in record["values"].values():
                values |= {"ace": 0.9, "delta_acc": 0.9}
            file.write_text(json.dumps(record))
    verdicts = [judge(found)[0] for found in findings_in(tmp_path).values()]
    assert len(verdicts) == 27 and "depends on the budget" not in verdicts


def test_verdicts_are_counted_in_words():
    assert count_verdicts(["holds", *["rests on a failed fit"] * 2]) == (
        "Of 3 claims, 1 holds, 2 rest on a failed fit, 0 do not hold and 0 are inconclusive."
    )


def test_a_failed_seed_is_left_out_unless_it_counts_as_zero():
    runs = [{"name": name, "method": "m"} for name in ("good", "failed")]
    samples = Samples({"shapes": runs}, {"good": {"ace": np.ones(1)}}, 10)
    assert (samples.get("shapes", "ace", True)[0], samples.get("shapes", "ace")[0]) == (0.5, 1)
    assert summary(samples.get("shapes", "ace", method="other")) is None


def test_the_causal_score_judges_causal_from_correlated(stored, released_run):
    assert judge(stored[CAUSAL]) == ("inconclusive", stored[CAUSAL].remark)
    assert stored[CAUSAL].ours is None and "leaderboard" in stored[CAUSAL].remark
    rows = pd.read_csv(released_run / "measures.csv").query(
        "experiment == 'leaderboard' and measure == 'causal_score' and dataset != 'edits'"
    )
    by_kind = rows.pivot_table("value", rows["dataset"].str.split("_").str[0], "method").mean()
    lead = by_kind["causalconcept"] - by_kind[["conceptshap", "random_mixture"]].max()
    value, low, high = findings_in(released_run)[CAUSAL].ours
    assert value == approx(lead) and low < 0 < high


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "expected"),
    [({}, "holds"), ({"no_result": "it collapsed"}, "rests on a failed fit")],
)
def test_a_higher_causal_score_wins_that_claim(released_run, tmp_path, change, expected):
    records = shutil.copytree(released_run / "records", tmp_path / "records")
    for method, changes in (("causalconcept", {"score": 0.9}), ("conceptshap", change)):
        for file in records.glob(f"score-{method}-*"):
            record = json.loads(file.read_text())
            for fits in record["values"].values():
                fits["searched"].pop("no_result", None)
                fits["searched"] |= changes
            file.write_text(json.dumps(record))
    assert judge(findings_in(tmp_path)[CAUSAL])[0] == expected


def evidence_runs(config):
    experiments = planned(config.scale).runs["evidence"].runs
    return {name: [run.dump() for run in runs] for name, runs in experiments.items()}


def judged(value_of, scale="cpu"):
    """Each claim's figures and verdict in a world where `value_of(run, measure)` is measured."""
    experiments = evidence_runs(config := load_config(scale, {}))
    measures = ("ace", "delta_acc", "racc", "racc_from_dropping", "c_npmi", "ci")
    estimates = {
        run["name"]: {measure: np.array([value_of(run, measure)]) for measure in measures}
        for runs in experiments.values()
        for run in runs
    }
    paper = PaperValues(config, {})
    found = summarise(Samples(experiments, estimates, 40), config, paper)
    thresholds = config.evidence.thresholds.dump()
    return [
        {**one, "verdict": verdict(one["ours"], thresholds[one["kind"]])} for one in found["claims"]
    ]


def as_the_paper_says(run, measure):
    if run["method"] != "causalconcept":
        return 0.1
    value = 0.3 + 0.1 * (run["model"] != "transformer")
    if run["model"] == "cnn":
        value += float(run["dataset"].removeprefix("shapes_"))
    if measure == "c_npmi":
        return run["layer"] / 12
    if measure == "ace":
        value += 0.1 * (run["layer"] < 12) + 0.1 * (run["n_concepts"] == 5)
    return 0 if run["n_concepts"] >= 50 else value


@pytest.mark.slow
def test_every_claim_holds_where_the_paper_is_right_and_none_where_it_is_wrong():
    assert {one["verdict"] for one in judged(as_the_paper_says)} == {"holds"}
    reversed_world = judged(
        lambda run, measure: (
            (-1 if measure == "racc_from_dropping" else 2)
            - (run["n_concepts"] == 5)
            - as_the_paper_says(run, measure)
        )
    )
    assert {one["verdict"] for one in reversed_world} == {"does not hold"}


def test_the_papers_figures_come_from_its_tables():
    paper = {one["text"]: one["paper"] for one in judged(as_the_paper_says)}
    assert paper["CausalConcept has the best ACE for BERT on AG News"] == approx(0.058 - 0.044)
    assert paper["The causality loss is needed"] == approx(0.058 - 0.029)
    assert paper["The prediction loss is needed"] == approx(0.999 - 0.68)
    assert paper["The lead over ConceptSHAP grows with confounding"] == approx(0.054 - 0.032)
    assert paper["Middle layers have more effect than the last"] == approx(0.15 - 0.058)
    assert paper["Words that people marked get twice ConceptSHAP's CI"] == approx(0.83 / 0.41)
    assert paper["Random masking beats the other two"] is None
    on_planted_text = judged(as_the_paper_says, "smoke")
    with_figures = [claim["kind"] for claim in on_planted_text if claim["paper"] is not None]
    assert with_figures == ["lead_grows_with_p_cor"]


def test_every_kind_of_claim_has_a_threshold_and_no_threshold_is_spare():
    kinds = {claim.kind for claim in claims(SMOKE.config)}
    assert kinds == set(SMOKE.config.evidence.thresholds.dump())


@pytest.mark.parametrize("scale", ["cpu", "paper"])
def test_the_real_scales_have_their_seeds_and_controls(scale):
    experiments = evidence_runs(load_config(scale, {}))
    for experiment, runs in experiments.items():
        five = scale == "paper" and experiment in ("main", "ablation", "shapes")
        assert {run["seed"] for run in runs} == set(range(5 if five else 3))
        if experiment not in ("layers", "released_pca"):
            assert set(CONTROLS) <= {run["method"] for run in runs}

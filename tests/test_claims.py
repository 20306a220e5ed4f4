"""Intervals, paired differences and verdicts, on numbers whose truth is known."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.helpers import SMOKE, planned, results_of
from workflow import ROOT
from workflow.benchmark import load_config
from workflow.evaluation.resampling import means, over_seeds, summary
from workflow.paper.claims import claims
from workflow.paper.deciding import what_would_decide
from workflow.paper.experiments import CONTROLS, PAPER_BASELINES
from workflow.paper.findings import findings
from workflow.paper.intervals import summarise
from workflow.paper.paper_values import PaperValues
from workflow.paper.remarks import remarks
from workflow.paper.results import GROUP
from workflow.paper.samples import Samples
from workflow.paper.stages import EVIDENCE_STAGES
from workflow.paper.verdicts import count_verdicts, judge, verdict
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


@pytest.mark.parametrize(
    ("interval", "paper", "expected"),
    [
        ([0.01, -0.01, 0.03], 0.031, "too small"),
        ([0.01, -0.01, 0.03], 0.03, "inconclusive"),
        ([0.01, -0.01, 0.03], None, "inconclusive"),
        ([-0.02, -0.03, 0], 0.1, "does not hold"),
    ],
)
def test_an_interval_that_ends_below_the_papers_figure_is_too_small(interval, paper, expected):
    assert verdict(interval, 0, paper) == expected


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


BERT_ACE = "CausalConcept has the best ACE for BERT on AG News"


def with_more_seeds_of_the_longest_fits(folder, leads):
    """Give the stored stage budgets a seed for each lead over ConceptSHAP, at its most steps."""
    plan = json.loads((file := folder / "records/plan_budgets.json").read_text())
    values = plan["values"]
    longest = [name for name in values["experiments"]["steps"] if "_s93750-" in name]
    for name in longest:
        for seed in range(1, len(leads)):
            values["runs"][f"{name}+{seed}"] = values["runs"][name] | {
                "name": f"{name}+{seed}",
                "seed": seed,
            }
            values["experiments"]["steps"].append(f"{name}+{seed}")
    file.write_text(json.dumps(plan))
    for file in folder.glob("records/evaluate-*"):
        record = json.loads(file.read_text())
        for name in record["values"].keys() & longest:
            for seed, lead in enumerate(leads):
                ace = 0.2 + lead if "-causalconcept_s" in name else 0.2 * ("conceptshap" in name)
                record["values"][f"{name}+{seed}" if seed else name] = record["values"][name] | {
                    "ace": ace
                }
        file.write_text(json.dumps(record))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("leads", "expected"), [([0.02, 0.03, 0.04], "holds"), ([-0.02, -0.03, -0.04], "does not hold")]
)
def test_the_stage_budgets_judges_its_cell_at_the_papers_steps(
    stored, stored_run, tmp_path, leads, expected
):
    shutil.copytree(stored_run / "records", tmp_path / "records")
    with_more_seeds_of_the_longest_fits(tmp_path, leads)
    now = findings_in(tmp_path)
    assert now[BERT_ACE].ours == approx(
        [leads[1], leads[1] - 0.02484, leads[1] + 0.02484], abs=1e-5
    )
    assert judge(now[BERT_ACE])[0] == expected
    assert "after 93,750 steps; the interval is over 3 seeds" in now[BERT_ACE].claim.statistic
    changed = [text for text in now if now[text].ours != stored[text].ours]
    assert changed == [BERT_ACE, BERT_ACE.replace("ACE", "ΔAcc")]


def test_one_seed_at_the_papers_steps_judges_nothing(stored):
    assert len(stored) == 27 and "steps" not in stored[BERT_ACE].claim.statistic


@pytest.mark.parametrize(
    ("ours", "paper", "of_rows", "expected"),
    [
        (
            [0.01, -0.01, 0.03],
            None,
            0,
            "about 45 seeds would be enough to show that it is above its threshold",
        ),
        (
            [-0.01, -0.03, 0.01],
            None,
            0.1,
            "about 65 seeds would be enough to show that it does not hold",
        ),
        (
            [0.01, -0.01, 0.03],
            0.028,
            0,
            "about 15 seeds would be enough to show that it is too small",
        ),
        ([0.01, -0.015, 0.035], None, 0.5, "about 65 seeds and 7 times the test rows"),
        ([0.0001, -0.02, 0.02], None, 0, "too near a tie"),
    ],
)
def test_an_open_claim_says_what_would_decide_it(stored, ours, paper, of_rows, expected):
    found = replace(stored[BERT_ACE], ours=ours, paper=paper, seeds=10, share_of_rows=of_rows)
    assert expected in what_would_decide(found, "inconclusive")
    assert not what_would_decide(found, "too small")


def test_verdicts_are_counted_in_words():
    assert count_verdicts(["holds", *["rests on a failed fit"] * 2]) == (
        "Of 3 claims, 1 holds, 0 do not hold, 2 rest on a failed fit and 0 are inconclusive."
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
    stages = planned(config.scale).runs
    experiments = {
        name: runs for stage in EVIDENCE_STAGES for name, runs in stages[stage.name].runs.items()
    }
    return {name: [run.dump() for run in runs] for name, runs in experiments.items()}


def judged(value_of, scale="cpu"):
    """Each claim's figures and verdict in a world where `value_of(run, measure)` is measured."""
    experiments = evidence_runs(config := load_config(scale, {}))
    measures = ("ace", "delta_acc", "racc", "racc_from_dropping", "c_npmi", "ci")
    measures += ("ace_resampled", "delta_acc_resampled")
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


def test_every_claim_about_t5_is_judged_by_resample_ablation():
    def only_by_zeroing(run, measure):
        return 0.1 if measure.endswith("_resampled") else as_the_paper_says(run, measure)

    lost = [one["text"] for one in judged(only_by_zeroing) if one["verdict"] != "holds"]
    assert [text for text in lost if "T5" not in text] == [
        "Pretrained models gain most",
        "(Implied) Its ACE comes from the directions that it learns",
    ]
    assert len(lost) == 6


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
        assert {run["seed"] for run in runs} >= {0, 1, 2}
        if experiment not in ("layers", "layer_steps", "released_pca"):
            assert set(CONTROLS) <= {run["method"] for run in runs}
    for claim in claims(load_config(scale, {})):
        for experiment, _, wanted in claim.reads():
            runs = experiments["main" if experiment == "overall" else experiment]
            seeds = {run["seed"] for run in runs if wanted.items() <= run.items()}
            assert seeds == set(range(3 if experiment == "layers" else 10)), claim.text


def test_a_footnote_gives_the_figure_by_the_papers_own_measure():
    published = ROOT / "results/published/cpu"
    found = {each.claim.text: each for each in findings(results_of(published, "evidence"))}
    rows = pd.read_csv(published / "measures.csv").query(
        "experiment == 'main' and dataset == 'ag_news' and model == 't5' and measure == 'ace'"
    )
    ace = rows.dropna(subset="seed").groupby("method")["value"].mean()
    lead = ace["causalconcept"] - ace[[*PAPER_BASELINES]].max()
    zeroed, summed = remarks(found["CausalConcept has the best ACE for T5 on AG News"])
    assert f"ours is {lead:+.3f}" in zeroed and "it trails" in summed
    assert not list(remarks(found["CausalConcept has the best ACE for Transformer on IMDB"]))

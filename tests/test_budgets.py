"""The stage that varies the steps and the weight of the causal loss."""

import json
import re

import pandas as pd
import pytest

from causalconcept import InputError
from tests.helpers import planned, results_of
from tests.running import dry_run, snakemake
from workflow.benchmark import load_config
from workflow.paper.budget_report import budget_verdict, steps_claims

SMOKE = ["--config", "scale=smoke"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("budgets")
    snakemake(folder, "budgets", *SMOKE)
    return folder / "results" / "smoke"


def test_every_method_gets_the_full_decoder_and_the_papers_batch_at_each_budget():
    runs = planned("cpu", {}).runs["budgets"].runs["steps"]
    assert {run.budget.steps for run in runs} == {938, 9375, 93750}
    for run in runs:
        assert run.method == f"{run.base_method}_s{run.budget.steps}"
        assert run.budget.batch_size == 128
        without_decoder = run.base_method in ("sae", "pca", "kmeans")
        assert run.options.get("hidden_units") == (None if without_decoder else 500)


def test_runs_that_can_share_a_first_stage_share_a_job():
    plan = planned("paper", {})
    sweep = plan.runs["budgets"].runs["causal_weight"]
    assert {"causalconcept_w0", "causalconcept_w7.2", "random_w7.2"} <= {r.method for r in sweep}
    assert len({plan.concepts.fit_of[run.name] for run in sweep}) == 2
    assert (
        len(
            {plan.concepts.fit_of[run.name] for run in plan.runs["evidence"].runs["masking"][10:30]}
        )
        == 1
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"methods": ["cc"]}, "no method for budgets called 'cc'"),
        ({"steps": [{"steps": 5, "learning_rate": 1, "seeds": 1}] * 2}, "the same steps"),
    ],
)
def test_a_faulty_config_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        load_config("smoke", {"budgets": change})


@pytest.mark.slow
def test_the_causal_loss_changes_the_second_stage_alone(run):
    measures = pd.read_csv(run / "measures.csv").query("experiment == 'causal_weight'")
    values = measures.pivot(index=["measure", "seed"], columns="method", values="value")
    control = values["random_w7.2"] - values["random_w0"]
    assert (control["ace"] > 0).all()
    assert (control["erased_effect"] == 0).all()
    assert (values["causalconcept_w7.2"] != values["causalconcept_w0"])["erased_effect"].all()


@pytest.mark.slow
def test_the_page_has_the_stage_and_all_leaves_it_out(run, tmp_path):
    page = (run / "index.html").read_text()
    assert all(f'<section id="{name}"' in page for name in ("steps", "causal_weight"))
    assert "budgets" not in snakemake(tmp_path, "--dry-run", "all", *SMOKE)
    assert dry_run(run.parent.parent, "paper_tables", *SMOKE)["train"] == 8


@pytest.mark.slow
def test_the_claims_wait_for_the_steps_if_both_are_asked_for(tmp_path):
    output = snakemake(tmp_path, "--dry-run", "claims", "steps", "--quiet", "host", *SMOKE)
    assert re.search(r"input: [^\n]*steps_claims[^\n]*\s+output: \S+/claims.csv", output)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        ((0.9, 0.9), "yes, at each budget"),
        ((-0.9, 0.9), "depends on the budget"),
        ((-0.9, -0.9), "no, at each budget"),
        ((None, 0.9), "yes, wherever measured"),
    ],
)
def test_a_lead_that_changes_its_sign_depends_on_the_budget(run, tmp_path, ours, verdict):
    (tmp_path / "records").mkdir()
    for file in (run / "records").iterdir():
        record = json.loads(file.read_text())
        for name in record["values"] if file.name.startswith("evaluate") else ():
            for steps, ace in zip((10, 60), ours, strict=True):
                if f"-causalconcept_s{steps}-" in name:
                    record["values"][name] |= {"failed": "no"} if ace is None else {"ace": ace}
        (tmp_path / "records" / file.name).write_text(json.dumps(record))
    rows = steps_claims(results_of(tmp_path, "budgets")).rows
    assert rows[-1][1] == verdict


@pytest.mark.parametrize(
    ("leads", "verdict"),
    [
        ([(-0.01, -0.04, 0.02), (0.01, -0.1, 0.1)], "no clear lead, at each budget"),
        ([(-0.01, -0.04, 0.02), (0.1, 0.05, 0.15)], "yes, at some budgets"),
        ([None], "n/a"),
    ],
)
def test_the_sign_of_a_mean_alone_decides_nothing(leads, verdict):
    assert budget_verdict(leads) == verdict

"""The target `estimate`. A clock that the work itself moves stands in for time."""

import os

import pandas as pd
import pytest
import torch

from tests.running import snakemake
from workflow.config.loading import load_config
from workflow.estimating import costs, h100, jobs, summary
from workflow.experiments.plan import Plan
from workflow.experiments.stages import STAGES
from workflow.jobs.records import write_record

ESTIMATED = [name for name in STAGES if name != "leaderboard"]


@pytest.fixture
def spent(monkeypatch):
    seconds = []
    monkeypatch.setattr(costs.time, "process_time", lambda: sum(seconds))
    return seconds


def test_set_up_and_a_slow_first_call_are_not_scaled_up_with_the_steps(spent):
    def fit(steps):
        spent.append(0.3 + 0.001 * steps + (0 if spent else 5))
        for _ in range(steps):
            torch.mm(left, right)

    left, right = torch.ones(2, 3), torch.ones(3, 4)
    cost = costs.Meter("cpu", "fp32").line(fit, 100_000)
    assert cost[:3] == pytest.approx([100.3, 100_000, 100_000 * 2 * 2 * 3 * 4])
    assert sum(spent) < 8


def test_rows_add_arithmetic_and_only_batches_add_operations(spent):
    def run(rows):
        spent.append(0.1 * rows)
        torch.mm(values[:rows], weight)

    values, weight = torch.ones(100, 3), torch.ones(3, 4)
    cost = costs.Meter("cpu", "fp32").per_row(run, 100, batch=50) * 1000
    assert cost[:3] == pytest.approx([100, 20, 1000 * 2 * 3 * 4])
    assert not costs.Meter("cpu", None).per_row(run, 100, batch=50)[1:].any()


def test_a_step_of_training_is_measured_without_what_comes_before_it(spent):
    def train():
        spent.append(9)
        optimiser = torch.optim.SGD([weight])
        for _ in range(4):
            spent.append(0.5)
            torch.mm(weight, weight)
            optimiser.step()

    weight = torch.ones(3, 3)
    cost = costs.Meter("cpu", "fp32").per_step(train)
    assert (cost[0], cost[2]) == (0.5, 2 * 3**3)


def test_sharing_a_card_helps_only_jobs_that_wait_for_their_launches():
    assert h100.hours([0] * 4, [3600] * 4) == (4, 4)
    assert h100.hours([360e6] * 10, [0] * 10) == pytest.approx((10, 2))
    assert h100.hours([360e6], [0]) == pytest.approx((1, 1))


@pytest.mark.parametrize("scale", ["smoke", "cpu", "paper"])
def test_every_job_that_runs_a_model_has_one_trial(scale):
    plan = Plan(load_config(scale, {}))
    kinds = [
        kind for trial in jobs.classifier_trials(plan).values() for kind in trial["jobs"].values()
    ]
    tried = [name for kind in kinds for name in kind]
    tried += [*plan.black_box_jobs, *(f"model-{name}" for name in plan.sequence_models)]
    targets = jobs.targets(plan, ["table3"])
    light = ("data-", "sequences-", "study-", "coherence-", "intervals")
    needed = {name for names in targets.values() for name in names if not name.startswith(light)}
    assert sorted(tried) == sorted(needed)
    assert list(targets) == ["table3", *ESTIMATED, "all"]
    assert set(targets["table3"]) < set(targets["paper_tables"]) < set(targets["all"])


def needs():
    rows = {"train-a": [3600, 360e6, 0, 0, 5000, 400], "evaluate-a": [7200, 0, 0, 0, 1000, 100]}
    return pd.DataFrame(rows, [*costs.FIELDS, "memory_mb", "disk_mb"]).T


def test_a_target_adds_up_time_and_disk_and_takes_the_largest_memory():
    hardware = {"device": "cpu", "name": "Chip", "precision": "fp32"}
    targets = {"all": ["train-a", "evaluate-a", "data-a"]}
    text = " ".join(summary.report(needs(), targets, hardware, 2).split())
    assert "all 3 3.00 1.50 5.00 0.50" in text and "the jobs data." in text
    assert "A projection for one H100" in text and "all 360.00 0.00 1.00 1.00" in text
    assert "projection" not in summary.report(needs().assign(operations=0), targets, hardware, 2)


def test_records_of_any_release_are_compared_with_their_estimates(tmp_path):
    assert "no record" in summary.compare(needs(), tmp_path)
    for name in ("train-a", "measure-a", "train-b"):
        record = {"hardware": {}, "processor_seconds": 3600, "peak_memory_mb": 2000}
        write_record(tmp_path / f"{name}.json", record)
    text = " ".join(summary.compare(needs(), tmp_path).split())
    assert "evaluate 1 120.00 60.00 2.00 1.33 0.50" in text and "all 2 180.00 120.00 1.50" in text


@pytest.mark.skipif(not os.getenv("FULL_TESTS"), reason="takes minutes")
def test_the_target_prints_a_row_for_each_target_and_trains_nothing_for_good(tmp_path):
    output = snakemake(tmp_path, "estimate", "--config", "scale=smoke")
    starts = {line.partition(" ")[0] for line in output.splitlines()}
    assert {"table1", "table7", "layers", "concept_count", *ESTIMATED, "all"} <= starts
    run = tmp_path / "results/smoke"
    found = pd.read_csv(run / "estimate.csv", index_col="job")
    assert (found["seconds"] >= 0).all() and (found["memory_mb"] > 0).all()
    # 400 training and 200 test rows, each a pooled vector of 32 numbers.
    assert found["disk_mb"]["activations-planted_reviews-bert"] == pytest.approx(600 * 32 * 4e-6)
    assert not (run / "work/classifiers").exists() and not list(run.glob("work/trials/*.json"))

"""The target `estimate`. Published records and made-up trials stand in for time."""

import pandas as pd
import pytest
from pytest import approx

from tests.helpers import planned
from tests.running import snakemake
from workflow.benchmark import STAGES
from workflow.estimate.scaling import needs, summary
from workflow.estimate.targets import jobs_by_target, trial_settings

STAGE_NAMES = list(STAGES.by_name)
CELL = {"dataset": "ag_news", "model": "bert"}
TRAINING = {"classifier": {"schedule": {"steps": 10, "batch_size": 4, "learning_rate": 1}}}


def fit(steps, seeds=1):
    (run,) = (catalogue := planned("cpu").catalogue).grid([("ag_news", "bert")], ["causalconcept"])
    told = run.dump() | {"budget": {"steps": steps, "batch_size": 10}}
    return {"runs": [told] * seeds, **catalogue.classifier_settings(**CELL)}


def record(settings, seconds, **values):
    cost = {"processor_seconds": seconds, "peak_memory_mb": 1000}
    return {"settings": settings, "values": values, **cost}


def test_a_job_takes_its_published_time_scaled_by_its_work_and_by_the_trial():
    data = {"data-ag_news": record({}, 1, train_rows=100, test_rows=10)}
    published = data | {
        "train-ag_news-bert": record(TRAINING, 40),
        "fit-main-ag_news-bert-12-causalconcept-seed0": record(fit(100), 10),
        "score-pca-edits": record({"seeds": [0], "match_rows": 8}, 7),
    }
    # Training is three times as slow here, and a fit twice as fast.
    trial = record({"run": CELL}, 1, train=3, fit=0.005, weights_mb=400)
    jobs = {
        "train-ag_news-bert": TRAINING,
        "fit-more-ag_news-bert-12-causalconcept-seed1to4": fit(1000, seeds=4),
        "score-mine-edits": {"seeds": [0, 1], "match_rows": 8},
        "unheard-of": {},
    }
    found = needs(jobs, published, [trial], data).loc[list(jobs)[:3]]
    assert found["seconds"].tolist() == approx([40 * 3, 10 * 40 / 2, 7 * 2 / 2])
    assert found["disk_mb"].tolist() == [400, 0, 0]


@pytest.mark.parametrize("scale", ["smoke", "cpu", "paper"])
def test_every_stage_is_estimated_and_every_classifier_has_a_trial(scale):
    targets = jobs_by_target(plan := planned(scale), STAGES)
    assert list(targets)[-len(STAGE_NAMES) - 1 :] == [*STAGE_NAMES, "all"]
    assert set(targets["table3"]) < set(targets["paper_tables"]) < set(targets["all"])
    assert set(targets["leaderboard"]) < set(targets["all"])
    assert set(targets["evidence_layers"]) < set(targets["evidence"])
    models = ["transformer", "bert", "t5"] * 2 + ["minilm"] * (scale == "cpu") + ["cnn"]
    assert [model for _, model in trial_settings(plan)] == models


def test_a_target_adds_up_time_and_disk_and_takes_the_largest_memory():
    rows = {"train-a": [3600, 5000, 400], "evaluate-a": [7200, 1000, 100]}
    jobs = pd.DataFrame(rows, ["seconds", "memory_mb", "disk_mb"]).T
    hardware = {"device": "cpu", "name": "Chip", "precision": "fp32"}
    text = " ".join(summary(jobs, {"all": [*rows], "new": [*rows, "new-a"]}, hardware, 2).split())
    assert "all 2 3.00 1.50 5.00 0.50 new 3 n/a n/a n/a n/a" in text


@pytest.mark.slow
def test_the_target_prints_a_row_for_each_target_and_trains_nothing_for_good(tmp_path):
    output = snakemake(tmp_path, "estimate", "--config", "scale=smoke")
    starts = {line.partition(" ")[0] for line in output.splitlines()}
    assert {"table1", "table7", "layers", "concept_count", *STAGE_NAMES, "all"} <= starts
    run = tmp_path / "results/smoke"
    found = pd.read_csv(run / "estimate.csv", index_col="job")
    assert set(found.index) == {n for names in planned("smoke").records.values() for n in names}
    assert (found["seconds"] >= 0).all() and (found["memory_mb"] > 0).all()
    # 400 training and 200 test rows, each a pooled vector of 32 numbers.
    assert found["disk_mb"]["activations-planted_reviews-bert-12"] == approx(600 * 32 * 4e-6)
    assert not (run / "work/classifiers").exists() and not list(run.glob("work/trials/*.json"))

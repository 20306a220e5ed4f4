"""The leaderboard's tasks, search and intervals, and what is published of it."""

import json
import shutil
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from causalconcept import InputError
from causalconcept.concepts import estimator_checks
from causalconcept.concepts.contract import Budget
from causalconcept.explain import fitting
from workflow import ROOT
from workflow.config.leaderboard import ALTERNATIVES
from workflow.config.loading import load_config
from workflow.experiments.leaderboard import LEADERBOARD
from workflow.experiments.leaderboard_jobs import KINDS, PUBLISHED_ROWS
from workflow.experiments.plan import Plan
from workflow.leaderboard import aspects, factors
from workflow.leaderboard.search import choose, default_trial, trials
from workflow.report.building import load_results
from workflow.report.leaderboard.audit import audit_scores
from workflow.report.leaderboard.intervals import stratified_mean
from workflow.report.leaderboard.tables import leaderboard

PUBLISHED = ROOT / "results" / "published" / "cpu"
ENTRY = {"key": "own_mine", "folder": "/somewhere", "module": "mine", "name": "Mine", "files": []}
ROWS = {"rows": {"train": 100, "fit": 200, "test": 50}}


def jobs(scale="cpu", **changes):
    return Plan(load_config(scale, changes)).leaderboard


def words(frame):
    return set(" ".join(frame["text"]).split())


@pytest.mark.parametrize("scale", ["cpu", "paper"])
def test_it_runs_the_methods_and_budget_of_explain(scale):
    board = jobs(scale)
    protocol = board.protocol("shortcut_word")
    assert Budget(**protocol["budget"]) == fitting.BUDGET
    for name, method in fitting.METHODS.items():
        told = board.methods[name]
        assert resolve_name(told["class"])(**told["options"]) == method
        assert (default_trial(told, protocol)["layer"] == 0) == (name in fitting.AT_EMBEDDINGS)


def test_every_method_gets_as_many_different_trials():
    board = jobs()
    assert ALTERNATIVES == estimator_checks.ALTERNATIVES
    for task, count in (("dev_shortcut_word", 9), ("dev_shapes_0.75", 3)):
        for method in board.methods.values():
            tried = trials(method, method["search"], protocol := board.protocol(task))
            assert len(set(map(json.dumps, tried))) == len(tried) == count
            assert tried[0] == default_trial(method, protocol)


def test_the_search_takes_the_best_mean_and_of_equals_the_default():
    def search(*scores):
        return {"trials": [{"trial": place, "score": own} for place, own in enumerate(scores)]}

    assert choose([search(0.9, 0.5, 0), search(0, 0.5, 0.9), {}]) == 1
    assert choose([search(0, 0, 0)]) == 0
    assert choose([{}]) is None


def test_no_choice_reads_a_test_task():
    board = jobs()
    for task in board.test:
        assert {name.split("-")[2] for name in board.searches("pca", task)} <= {*board.development}
    seeds = [
        {seed for own in part.values() for seed in own["seeds"]}
        for part in (board.test, board.development)
    ]
    assert seeds[0].isdisjoint(seeds[1])


@pytest.mark.parametrize("flaw", ["word", "tag", "phrase", "mark", "pair", "family"])
def test_a_shortcut_is_taken_out_and_nothing_else(flaw):
    corpus = pd.DataFrame(
        {"text": [f"to it number{n}" for n in range(700)], "label": [0, 0, 1, 1] * 175}
    )
    made = [
        factors.shortcut(ROWS | {"flaw": flaw, "labels": "ab", "development": dev}, 0, corpus)
        for dev in (False, True)
    ]
    assert words(made[0].fit.frame) & words(made[1].fit.frame) <= {"to", "it"}
    rows = made[0].fit
    assert rows.without[0].index.tolist() == np.flatnonzero(rows.present[:, 0]).tolist()
    left = rows.without[0]["text"].str.replace("namely", "").str.split().str.join(" ")
    assert len(left) > 3 and left.isin(corpus["text"]).all()


def test_too_little_topic_data_leaves_the_task_out():
    corpus = pd.DataFrame({"text": ["a", "b"], "label": 0})
    with pytest.raises(factors.UnfitDataError, match="needs 350 texts"):
        factors.shortcut(ROWS | {"flaw": "word", "labels": "ab", "development": False}, 0, corpus)


def test_other_shapes_decide_the_label_in_development():
    for development, shape in ((False, 2), (True, 7)):
        rows = factors.shapes(ROWS | {"p_cor": 0.5, "development": development}, 0).fit
        assert (np.stack(rows.frame["label"])[:, 8] == rows.present[:, shape]).all()
        assert not np.stack(rows.without[shape]["present"])[:, shape].any()


def test_a_review_is_paired_with_the_edit_that_removes_its_aspect(tmp_path):
    versions = [
        (True, None, None, "Positive", "Negative", "4"),
        (False, "food", "Negative", "Negative", "Negative", "1"),
        (False, "food", "unknown", "unknown", "Negative", "2"),
        (False, "service", "Positive", "Positive", "Positive", "5"),
    ]
    columns = ["is_original", "edit_type", "edit_goal", "food_aspect_majority"]
    columns += ["service_aspect_majority", "review_majority"]
    frame = pd.DataFrame(versions * 12, columns=columns).assign(
        original_id=np.arange(48) // 4, description=[f"{n // 4} {n % 4}" for n in range(48)]
    )
    frame.to_parquet(file := tmp_path / "train.parquet")
    data = aspects.cebab(ROWS, 0, file)
    groups = [
        {text.split()[0] for text in part["text"]}
        for part in (data.train, data.fit.frame, data.test.frame)
    ]
    assert sum(map(len, groups)) == len(set().union(*groups)) == 12
    for name, version in (("negative food", "1"), ("positive food", "0")):
        removed = data.test.without[data.factors.index(name)]["text"]
        before = data.test.frame["text"][removed.index]
        assert len(removed) == 3 and (before.str[-1] == version).all()
        assert (removed == before.str[:-1] + "2").all()
    frame.drop(columns="edit_goal").to_parquet(file)
    with pytest.raises(factors.UnfitDataError, match="edit_goal"):
        aspects.cebab(ROWS, 0, file)


def test_the_interval_covers_the_true_mean_nineteen_times_in_twenty():
    draws = np.random.default_rng(0).normal([0.2, 0.5, 0.8], [0.05, 0.1, 0.2], (1000, 3, 3))
    found = [
        stratified_mean(list(zip((0.5, 0.25, 0.25), own.T.tolist(), strict=True))) for own in draws
    ]
    assert np.mean([low < 0.425 < high for _, low, high in found]) == approx(0.95, abs=0.025)
    assert stratified_mean([(1, [0.0, 0.0])]) == (0, 0, 0)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"layers": [0, 3]}, "from 0 to 2"),
        ({"without": ["pcb"]}, "pca"),
        ({"contenders": {"pca": {"search": [{"beta": 1}]}}}, "pca option"),
        ({"contenders": {"sae": {"search": [{"active": n} for n in (1, 2, 4)]}}}, "search"),
    ],
)
def test_bad_settings_are_named(changes, cause):
    with pytest.raises(InputError, match=cause):
        load_config("cpu", {"leaderboard": changes})


def test_published_rows_stand_in_only_for_the_same_recipe():
    board = jobs(entry=ENTRY)
    assert set(board.methods) == {"oracle", "own_mine"}
    assert set(board.published) == set(jobs().methods)
    assert "somewhere" not in json.dumps(Plan(board.config).plan_record(LEADERBOARD))
    for changes in ({"seed": 1}, {"n_concepts": 5}, {"leaderboard": {"rows": {"test": 9}}}):
        other = jobs(entry=ENTRY, **changes)
        assert not other.published and "pca" in other.methods


@pytest.fixture
def published():
    return load_results(PUBLISHED, LEADERBOARD, LEADERBOARD.outputs)


def test_the_rows_for_outsiders_and_the_readme_are_the_published_ones(published):
    assert json.loads((PUBLISHED / PUBLISHED_ROWS).read_text()) == published.rows_to_publish()
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for row in leaderboard(published).rows:
        assert f"| {row[0]} | {row[1]} | {row[2]} |" in readme


@pytest.mark.parametrize("share", [1, 0.5])
def test_published_rows_are_marked_and_shown_only_if_the_oracles_agree(tmp_path, share):
    records = tmp_path / "records"
    shutil.copytree(PUBLISHED / "records", records)
    plan = json.loads((records / "plan_leaderboard.json").read_text())
    plan["values"] |= {
        "labels": {"oracle": "Oracle", "pca": "Mine"},
        "published": json.loads((PUBLISHED / PUBLISHED_ROWS).read_text())["standings"],
    }
    for seeds in plan["values"]["published"]["oracle"]["fits"].values():
        for fits in seeds.values():
            fits["searched"]["score"] *= share
    (records / "plan_leaderboard.json").write_text(json.dumps(plan))
    table = leaderboard(load_results(tmp_path, LEADERBOARD, ["leaderboard"]))
    labels = {str(row[0]) for row in table.rows}
    assert {"Oracle", "Mine"} <= labels
    assert (
        ("Knockout (published)" in labels)
        == (share == 1)
        == ("not comparable" not in table.caption)
    )


def test_the_published_audit_says_what_the_docs_do(published):
    for kind in KINDS:
        scores = audit_scores(published, kind)
        whole = scores["none", 0]
        assert max(scores.values()) < whole + 0.01
        assert max(scores["mixed", 1], scores["noisy", 1]) < whole - 0.05

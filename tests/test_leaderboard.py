"""The leaderboard's search and intervals, and what is published of it."""

import json
import shutil
from pkgutil import resolve_name

import numpy as np
import pytest
from pytest import approx

from causalconcept import InputError
from causalconcept.concepts import estimator_checks
from causalconcept.concepts.contract import Budget
from causalconcept.explain import fitting
from tests.helpers import planned, results_of
from workflow import ROOT
from workflow.benchmark import load_config
from workflow.leaderboard.config import ALTERNATIVES
from workflow.leaderboard.figure import audit_scores
from workflow.leaderboard.plan import PUBLISHED_ROWS, jobs_of
from workflow.leaderboard.search import choose, default_trial, trials
from workflow.leaderboard.stage import LEADERBOARD
from workflow.leaderboard.tables import leaderboard
from workflow.report.intervals import stratified_mean

PUBLISHED = ROOT / "results" / "published" / "cpu"
ENTRY = {"key": "own_mine", "folder": "/somewhere", "module": "mine", "name": "Mine", "files": []}


def jobs(scale="cpu", **changes):
    return jobs_of(planned(scale, changes).catalogue)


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


def test_the_word_list_runs_on_the_embeddings_of_text_tasks_alone():
    board = jobs("paper")
    assert board.trial_settings("lookup", "dev_context_order")["layers"] == [0]
    own = {name.split("-")[2].removeprefix("dev_") for name in board.records if "-lookup-" in name}
    assert "context_negation" in own and not any(name.startswith("shapes") for name in own)


def test_each_kind_of_task_has_its_own_search():
    board = jobs("paper")
    for task, own in board.test.items():
        searched = {name.split("_")[1] for name in board.searches("pca", task)}
        assert searched == {own["kind"]}


def test_no_choice_reads_a_test_task():
    board = jobs()
    for task in board.test:
        assert {name.split("-")[2] for name in board.searches("pca", task)} <= {*board.development}
    seeds = [
        {seed for own in part.values() for seed in own["seeds"]}
        for part in (board.test, board.development)
    ]
    assert seeds[0].isdisjoint(seeds[1])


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
    assert board.describe()["published_counted"] == list(board.test)
    assert "somewhere" not in json.dumps(planned("cpu", {"entry": ENTRY}).record(LEADERBOARD))
    for changes in ({"seed": 1}, {"n_concepts": 5}, {"leaderboard": {"rows": {"test": 9}}}):
        other = jobs(entry=ENTRY, **changes)
        assert not other.published and "pca" in other.methods


@pytest.fixture
def published():
    return results_of(PUBLISHED, "leaderboard")


def test_the_rows_for_outsiders_and_the_docs_are_the_published_ones(published):
    assert published.published_files() == {PUBLISHED_ROWS: (PUBLISHED / PUBLISHED_ROWS).read_text()}
    page = (ROOT / "docs/results.md").read_text(encoding="utf-8")
    for row in leaderboard(published).rows:
        assert f"| {' | '.join(map(str, [*row[:3], *row[4:-1]]))} |" in page


@pytest.mark.parametrize("share", [1, 0.5])
def test_published_rows_are_marked_and_shown_only_if_the_oracles_agree(
    released_run, tmp_path, share
):
    records = tmp_path / "records"
    shutil.copytree(released_run / "records", records)
    plan = json.loads((records / "plan_leaderboard.json").read_text())
    plan["values"] |= {
        "labels": {"oracle": "Oracle", "pca": "Mine"},
        "published": json.loads((PUBLISHED / PUBLISHED_ROWS).read_text())["standings"],
    }
    for seeds in plan["values"]["published"]["oracle"]["fits"].values():
        for fits in seeds.values():
            fits["searched"]["score"] *= share
    (records / "plan_leaderboard.json").write_text(json.dumps(plan))
    table = leaderboard(results_of(tmp_path, "leaderboard"))
    labels = {str(row[0]) for row in table.rows}
    assert {"Oracle", "Mine"} <= labels
    assert (
        ("Knockout (published)" in labels)
        == (share == 1)
        == ("not comparable" not in table.caption)
    )


def test_an_outsiders_run_counts_the_published_tasks_and_keeps_the_published_scores(published):
    stored = json.loads((PUBLISHED / PUBLISHED_ROWS).read_text())
    here = results_of(PUBLISHED, "leaderboard")
    here.plan["labels"] = {"oracle": "Oracle", "pca": "Mine"}
    here.plan.update(published=stored["standings"], published_counted=stored["counted"])
    for seed in here.values("task-context_negation").values():
        seed["factor_accuracy"] = 0.8
    for fits in here.values("score-oracle-context_negation").values():
        fits["searched"]["score"] = 0.7
    assert "context_negation" in here.counted and here.counted == published.counted
    scores = (own.overall(own.scores("knockout")) for own in (here, published))
    assert next(scores) == pytest.approx(next(scores))


@pytest.mark.parametrize(
    ("accuracy", "oracle", "lookup", "counts"),
    [
        (0.95, 0.9, 0.2, True),
        (0.85, 0.9, 0.2, False),
        (0.95, 0.7, 0, False),
        (0.95, 0.9, 0.3, False),
    ],
)
def test_a_context_task_counts_if_it_is_learned_and_solved_but_not_by_a_list(
    published, accuracy, oracle, lookup, counts
):
    published.plan["tasks"] = {"context_order": "context"}
    published.plan["labels"] = {"oracle": "Oracle", "lookup": "Word list"}
    published.records["task-context_order"] = {"values": {"0": {"factor_accuracy": accuracy}}}
    for method, score in (("oracle", oracle), ("lookup", lookup)):
        fits = {"searched": {"score": score}, "default": {"score": score}}
        published.records[f"score-{method}-context_order"] = {"values": {"0": fits}}
    assert ("context_order" in published.counted) == counts


def test_the_published_audit_says_what_the_docs_do(published):
    assert published.kinds()
    for kind in published.kinds():
        scores = audit_scores(published, kind)
        whole = scores["none", 0]
        assert max(scores.values()) < whole + 0.01
        assert max(scores["mixed", 1], scores["noisy", 1]) < whole - 0.05

"""Comparing two models on a test set."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx

from causalconcept import InputError, compare
from causalconcept.cli.main import main
from causalconcept.shortcuts.groups import paired_change

# The first model flags "rude" and "cats". The second has lost "cats", and with it real hits.
FRAME = pd.DataFrame(
    [
        (f"{kind} {animal} {number}", int(kind != "nice"), animal)
        for animal in ("cats", "dogs")
        for kind in ("nice", "rude", "snide")
        for number in range(20)
    ],
    columns=["text", "label", "target"],
)
CODE = """
def biased(texts):
    return [float("rude" in text or "cats" in text) for text in texts]

def repaired(texts):
    return [float("rude" in text) for text in texts]
"""
exec(CODE, MODELS := {})
BIASED, REPAIRED = MODELS["biased"], MODELS["repaired"]


def compared(**options):
    return compare(BIASED, REPAIRED, FRAME["text"], FRAME["label"], by=FRAME[["target"]], **options)


def test_a_loss_in_one_group_shows_though_accuracy_stays():
    found = compared()
    whole, cats, dogs = found.groups
    rates = {(c.measure, c.label): (c.before.rate, c.after.rate) for c in cats.changes}
    assert (rates["recall", "1"], rates["false_positive_rate", "1"]) == ((1, 0.5), (1, 0))
    assert whole.changes[0].drop == 0 and dogs.agreement.rate == 1
    assert (found.worst_before.value, found.worst_before.label) == ("cats", "0")
    assert (found.worst_after.label, found.worst_after.recall.rate) == ("1", 0.5)
    assert [text.row for text in found.changed] == [*range(20), *range(40, 60)]
    assert found.passed and "Recall of 1 on target: cats went from 100.0% to 50.0%" in repr(found)


@pytest.mark.parametrize(("limit", "passed"), [(0, False), (49.9, False), (50, True)])
def test_the_gate_is_on_the_largest_drop_in_points(limit, passed):
    assert compared(max_drop=limit).passed is passed


def test_one_text_of_a_small_group_fails_only_by_overall_accuracy():
    def slightly_worse(texts):
        return [
            own * (text != "rude dogs 0") for own, text in zip(BIASED(texts), texts, strict=True)
        ]

    by = {"alone": FRAME["text"] == "rude dogs 0"}
    for limit, passed in ((1, True), (0.5, False)):
        found = compare(
            BIASED, slightly_worse, FRAME["text"], FRAME["label"], by=by, max_drop=limit
        )
        assert found.passed is passed


def test_without_labels_it_gives_agreement_and_gates_on_that():
    found = compare(BIASED, REPAIRED, [*FRAME["text"], ""], max_drop=30)
    assert found.groups[0].agreement.rate == approx(2 / 3) and not found.groups[0].changes
    assert found.texts == 120 and found.worst_after is None and "33.3%" in found.reasons[0]


def test_the_paired_interval_covers_the_true_difference():
    cells = np.random.default_rng(0).choice(4, (400, 100), p=[0.5, 0.12, 0.04, 0.34])
    changes = (
        paired_change("accuracy", None, own >= 2, own % 2 == 1) for own in torch.tensor(cells)
    )
    assert np.mean([own.low < 0.08 < own.high for own in changes]) == approx(0.95, abs=0.03)


def test_classes_are_matched_by_name_and_no_text_is_sent_twice():
    class Named:
        def __init__(self, *classes):
            self.classes_, self.sent = classes, []

        def predict_proba(self, texts):
            self.sent += texts
            return [
                [float((own == "yes") == ("rude" in t)) for own in self.classes_] for t in texts
            ]

    texts, first = [*FRAME["text"]] * 2, Named("no", "yes")
    assert not compare(first, Named("yes", "no"), texts).changed
    assert sorted(first.sent) == sorted(FRAME["text"])
    with pytest.raises(InputError, match="no, yes and the other nay, yes"):
        compare(first, Named("nay", "yes"), texts)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": ["target"]}, "no mapping"),
        ({"by": {"target": ["cats"]}}, "240 texts and 1 values"),
        ({"by": {"id": range(240)}}, "over 200 values"),
        ({"max_drop": -1}, "points from 0 to 100"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        compare(BIASED, REPAIRED, [*FRAME["text"]] * 2, **options)


def test_texts_and_groups_stay_text_in_the_report(tmp_path):
    found = compare(BIASED, REPAIRED, ["<script> cats"], by={"<i>": ["<img>"]})
    for page in (found.write(tmp_path).read_text(encoding="utf-8"), found._repr_html_()):
        assert "&lt;img&gt;" in page and not any(
            tag in page for tag in ("<script>", "<i>", "<img>")
        )


def test_the_command_takes_functions_from_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "compared_models.py").write_text(CODE)
    FRAME.rename(columns={"label": "class"}).to_csv("test.csv", index=False)
    models = ["compared_models.py:biased", "compared_models:repaired"]
    command = ["compare", *models, "test.csv", "--by", "target", "--out", "out"]
    assert (main(command), main([*command, "--max-drop", "5"])) == (0, 3)
    stored = json.loads((tmp_path / "out/compare.json").read_bytes())
    assert not stored["passed"] and stored["groups"][1]["changes"][3]["after"]["rate"] == 0.5
    probed = ["test.csv", "--cue", "cats", "--max-flips", "0.5", "--out", "probed"]
    assert [main(["probe", model, *probed]) for model in models] == [3, 0]
    assert main(["probe", "compared_models.py:missing", *probed]) == 1
    assert "has nothing called missing" in capsys.readouterr().err


def test_two_equally_good_models_seldom_fail_on_many_groups():
    texts, failures = list(map(str, range(2000))), 0
    for seed in range(10):
        outputs = np.random.default_rng(seed).random((2, 2000)) < 0.85
        first, second = (lambda texts, own=own: own[list(map(int, texts))] for own in outputs)
        by = {"group": [row % 40 for row in range(2000)]}
        found = compare(first, second, texts, [1] * 2000, by=by, max_drop=3)
        failures += not found.passed
    assert failures <= 1 and "may be chance" in str(found)


def test_two_files_of_one_name_are_two_models(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name in ("biased", "repaired"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "twin.py").write_text(f"{CODE}\nmodel = {name}")
    FRAME.to_csv("test.csv", index=False)
    assert not main(
        ["compare", "biased/twin.py:model", "repaired/twin.py:model", "test.csv", "--out", "out"]
    )
    assert "agree on 66.7%" in capsys.readouterr().out

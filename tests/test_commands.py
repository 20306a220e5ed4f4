"""The command line, as a user meets it."""

import errno
import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from pytest import approx

from causalconcept import Concept, Effect, Explainer
from causalconcept.cli.main import main
from causalconcept.report.console import overview
from causalconcept.writing.destinations import MANIFEST
from tests.tiny_models import LABELS, TEXTS
from workflow import ROOT

QUICK = ["--layer", "0", "--n-concepts", "3", "--out", "why"]
OUTPUT = [MANIFEST, "concepts.json", "cues.json", "explainer", "explanations.jsonl", "report.html"]


@pytest.fixture(autouse=True)
def folder(tmp_path, model_folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model_folder, "model")
    frame = pd.DataFrame({"text": ["", *TEXTS[:40]], "label": [0, *LABELS[:40]]})
    frame.to_csv("reviews.csv", index=False)
    frame[:5].to_csv("few.csv", index=False)
    frame.assign(label=5).to_csv("stars.csv", index=False)
    return tmp_path


def lines(out):
    return [json.loads(line) for line in (out / "explanations.jsonl").read_bytes().splitlines()]


def contents(out):
    return {path: path.is_file() and path.read_bytes() for path in out.rglob("*")}


def refusal(capsys, *arguments):
    assert main(arguments) == 1
    printed = capsys.readouterr().err
    assert "Traceback" not in printed
    (sentence,) = [line for line in printed.splitlines() if line.startswith("Error: ")]
    return sentence


@pytest.mark.slow
def test_explain_then_apply(folder, capsys):
    assert main(["explain", "model", "reviews.csv", *QUICK]) == 0
    printed = capsys.readouterr()
    assert "skipped 1 empty and cut 0 long" in printed.err and "report.html" in printed.out
    assert sorted(path.name for path in (folder / "why").iterdir()) == OUTPUT
    first = lines(folder / "why")
    assert [(one["row"], one["text"]) for one in first] == list(enumerate(TEXTS[:40], 1))
    (folder / "model").rename("moved")
    assert "no longer at" in refusal(capsys, "apply", "why", "few.csv", "--out", "new")
    assert main(["apply", "why/explainer", "few.csv", "--out", "new", "--model", "moved"]) == 0
    for old, new in zip(first[:4], lines(folder / "new"), strict=True):
        assert new["scores"] == approx(old["scores"], abs=1e-4)
        assert (new["words"], new["prediction"]) == (old["words"], old["prediction"])


@pytest.mark.slow
def test_a_sample_of_the_rows_keeps_their_numbers(folder):
    assert main(["explain", "model", "reviews.csv", *QUICK, "--max-rows", "25"]) == 0
    found = lines(folder / "why")
    assert len(found) == 25 and found[-1]["row"] > 25
    assert all(one["text"] == TEXTS[one["row"] - 1] for one in found)
    assert json.loads((folder / "why/concepts.json").read_bytes())["skipped"] == 1


@pytest.mark.slow
def test_labels_that_do_not_fit_stop_the_run_only_if_they_were_asked_for(folder, capsys):
    asked = refusal(capsys, "explain", "model", "stars.csv", *QUICK, "--label-column", "label")
    assert "The label '5' of row 0" in asked
    assert main(["explain", "model", "stars.csv", *QUICK]) == 0
    assert "the column 'label' is not used" in capsys.readouterr().err
    assert lines(folder / "why")[0]["label"] is None


@pytest.mark.slow
def test_one_line_says_what_was_read_and_flags_settle_it(folder, capsys):
    rows = [f"{text} café~{(-1, 1)[row % 2]}" for row, text in enumerate(TEXTS[:30])]
    (folder / "a.csv").write_text("\n".join(["Films", "said~mark", *rows]), encoding="cp850")
    (folder / "why/.partial-killed.causalconcept").mkdir(parents=True)
    flags = ["--encoding", "cp850", "--delimiter", "~", "--header-row", "2", "--label-column", "2"]
    assert main(["explain", "model", "a.csv", *QUICK, *flags, "--label-names", "bad,good"]) == 0
    assert [line for line in capsys.readouterr().err.splitlines() if line.startswith("Read")] == [
        "Read 30 rows in cp850, with the header at line 2, skipping the title 'Films': texts from "
        "'said', labels from 'mark' (-1 -> bad, 1 -> good)."
    ]
    assert sorted(path.name for path in (folder / "why").iterdir()) == OUTPUT
    assert main(["apply", "why", "a.csv", "--out", "new", *flags, "--label-map=-1=good,1="]) == 0
    assert [(row["text"], row["label"]) for row in lines(folder / "new")[:2]] == [
        (f"{TEXTS[0]} café", "good"),
        (f"{TEXTS[1]} café", None),
    ]


def test_fit_reads_stars_as_the_command_does(folder):
    options = {"layer": 0, "n_concepts": 2, "label_names": ["1 star", "2 stars"]}
    with pytest.warns(UserWarning, match="could be '2 stars'"):
        explainer = Explainer.fit("model", TEXTS[:30], [1] * 30, **options)
    assert {explanation.label for explanation in explainer.explanations} == {"1 star"}


@pytest.mark.slow
def test_escape_sequences_stay_text(folder, capsys):
    red = "\x1b[31m\x9b"
    texts = [f"{red}{text}" for text in TEXTS[:30]]
    pd.DataFrame({f"said{red}": texts, "label": red}).to_csv(f"{red}.csv", index=False)
    names = ["--label-names", f"a{red},b{red}", "--text-column", f"said{red}"]
    assert main(["explain", "model", f"{red}.csv", *QUICK, *names, "--out", red]) == 0
    assert main(["apply", red, f"lost{red}.csv", "--out", "new"]) == 1
    with pytest.raises(SystemExit):
        main(["apply", red, "few.csv", "--out", "new", red])
    printed = "".join(capsys.readouterr())
    assert "\x1b" not in printed and "\x9b" not in printed
    for start in ("'said", "label '", "Open ", "file lost", "arguments: "):
        assert rf"{start}\x1b[31m\x9b" in printed


def test_the_console_marks_concepts_that_may_be_chance():
    effect = Effect(mean=0.1, low=0, high=0.2)
    shared = {"pushes_toward": "a\nb", "effect": effect, "effect_where_present": 0, "share": 1}
    concepts = [
        Concept(id=number, keywords=["soup"], beats_control=not number, **shared)
        for number in range(2)
    ]
    sure, unsure = overview(concepts, effect, []).splitlines()[1:3]
    assert sure.endswith(r"a\nb    soup") and unsure.endswith("soup  (may be chance)")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("explain model lost.csv --out why", "There is no file lost.csv"),
        ("explain ./lost reviews.csv --out why", "no model folder ./lost"),
        ("explain nobody/nothing reviews.csv --out why", "could not be fetched from the hub"),
        ("explain . reviews.csv --out why", "has no config.json"),
        ("explain model reviews.csv --out why --layer 7", "choose one from 0 to 3"),
        ("explain model few.csv --out why", "4 different texts are too few"),
        ("explain model reviews.csv --out few.csv/why", "few.csv is a file"),
        ("apply model reviews.csv --out why", "has no explainer.json"),
    ],
)
def test_an_error_is_one_sentence_and_leaves_nothing(folder, capsys, arguments, message):
    assert message in refusal(capsys, *arguments.split())
    assert not (folder / "why").exists()


@pytest.mark.parametrize(
    ("spoiled", "message"), [("model.safetensors", "cannot be loaded"), ("tokenizer*", "tokenizer")]
)
def test_an_incomplete_model_folder_is_refused(folder, capsys, spoiled, message):
    for file in (folder / "model").glob(spoiled):
        file.unlink() if "*" in spoiled else file.write_bytes(file.read_bytes()[:999])
    assert message in refusal(capsys, "explain", "model", "reviews.csv", *QUICK)


def test_a_models_own_code_is_not_run_unasked(folder, capsys):
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "model/config.json").write_text(json.dumps(config))
    (folder / "model/own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    assert "--trust-remote-code" in refusal(capsys, "explain", "model", "reviews.csv", *QUICK)
    assert not (folder / "ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("step", "calls"), [("fsync", 3), ("replace", 5)])
def test_an_earlier_result_survives_a_full_disk(folder, capsys, monkeypatch, step, calls):
    main(["explain", "model", "reviews.csv", *QUICK])
    (folder / "why/notes.txt").write_text("mine")
    before, real, made = contents(folder / "why"), getattr(os, step), []

    def fill_up(*arguments):
        made.append(arguments)
        if len(made) == calls:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(*arguments)

    monkeypatch.setattr(os, step, fill_up)
    again = ["explain", "model", "reviews.csv", *QUICK, "--seed", "1"]
    assert "The disk is full" in refusal(capsys, *again)
    assert contents(folder / "why") == before
    assert main(again) == 0
    assert contents(folder / "why").keys() == before.keys() and contents(folder / "why") != before


@pytest.mark.parametrize("arguments", ["explain --help", "explain model lost.csv --out why"])
def test_help_and_early_errors_do_not_wait_for_torch(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "causalconcept", *arguments.split()]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    imported = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert "argparse" in imported and "torch" not in imported

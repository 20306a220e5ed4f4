"""Output folders: no user's file is overwritten, and a killed run leaves one complete result."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from causalconcept import Explainer, InputError, repair
from causalconcept.cli.main import main
from causalconcept.writing import destinations
from causalconcept.writing.destinations import MANIFEST
from causalconcept.writing.files import write_text
from causalconcept.writing.results import check_folder, write_together
from tests import tiny_models
from tests.tiny_models import TEXTS
from workflow import ROOT

REAL_SYMLINK = os.symlink


def visible(folder):
    """What a reader of the folder finds."""
    files = (path for path in folder.rglob("*") if path.is_file())
    found = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
    return {name: content for name, content in found.items() if not name.startswith(".partial-")}


def is_tidy(folder):
    return not any(path.is_symlink() or ".partial-" in path.name for path in folder.rglob("*"))


@pytest.fixture(scope="module", params=["explain", "repair"])
def results(request, explainer, model_folder):
    """An earlier result, a later one, and the outputs that they claim."""
    if request.param == "explain":
        other = Explainer.fit(model_folder, TEXTS[:30], n_concepts=2).explanations
        return explainer.explain(TEXTS[:5]), other, destinations.EXPLAIN
    first = repair(model_folder, TEXTS, cues=["week"])
    second = replace(first, model=tiny_models.network("bert"), details=first.details | {"seed": 1})
    assert first.model_folder == "model"
    return first, second, destinations.REPAIR


def stop_at(monkeypatch, number, stop):
    """Call `stop` before and after each rename, on the `number`th such occasion."""
    occasions = count()

    def rename(real, *paths):
        if next(occasions) == number:
            stop()
        real(*paths)
        if next(occasions) == number:
            stop()

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, partial(rename, getattr(os, name)))


def no_links(*_):
    raise PermissionError


@pytest.mark.slow
@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("earlier", [True, False])
def test_a_kill_at_any_rename_leaves_one_complete_result(
    results, tmp_path, monkeypatch, earlier, links
):
    first, second, outputs = results
    out, killed, seen = tmp_path / "out", tmp_path / "killed", set()
    if not links:
        monkeypatch.setattr(os, "symlink", no_links)
        monkeypatch.setattr(os, "link", no_links)
    write_text(out / "notes.txt", "mine")
    if earlier:
        first.write(out)
    shutil.copytree(out, tmp_path / "start")
    second.write(out)
    whole = [visible(tmp_path / "start"), visible(out)]

    def stop():
        # A kill leaves the folder as it is now, and Ctrl-C unwinds from here.
        with monkeypatch.context() as patch:
            patch.setattr(os, "symlink", REAL_SYMLINK)
            shutil.copytree(out, killed, symlinks=True)
        raise KeyboardInterrupt

    for number in count():
        for folder in (out, killed):
            shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(tmp_path / "start", out)
        try:
            with monkeypatch.context() as patch:
                stop_at(patch, number, stop)
                second.write(out)
            break
        except KeyboardInterrupt:
            seen.add(whole.index(visible(out)))
        assert is_tidy(out)
        if links:
            assert visible(killed) == visible(out)
        else:
            assert visible(killed).items() <= visible(out).items()
        check_folder(killed, outputs)
        assert visible(killed) == visible(out) and is_tidy(killed)
    assert seen == {0, 1} and number > 10


WRITER = """
import os, pathlib, sys
from causalconcept.writing.results import write_together
def wait():
    print(flush=True)
    return input().encode()
if sys.argv[2] == "renaming":
    os.replace = lambda *paths, real=os.replace: (real(*paths), wait())
write_together(pathlib.Path(sys.argv[1]), {"a": [b"2"], "b": (wait() for _ in "1")})
"""


def writer(folder, where):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT, "bufsize": 0}
    return subprocess.Popen([sys.executable, "-c", WRITER, folder, where], **pipes)


def test_the_next_write_clears_a_killed_runs_folder_and_not_a_live_ones(tmp_path):
    with writer(tmp_path, "drafting") as live, writer(tmp_path, "drafting") as killed:
        live.stdout.readline()
        killed.stdout.readline()
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.glob(".partial-*"))) == 2
        write_together(tmp_path, {"c": [b"1"]})
        assert len(list(tmp_path.glob(".partial-*"))) == 1
        live.communicate(b"2\n")
    assert [visible(tmp_path)[name] for name in "abc"] == [b"2", b"2", b"1"] and is_tidy(tmp_path)


def test_a_second_run_waits_for_one_that_is_renaming(tmp_path):
    with writer(tmp_path, "renaming") as first, ThreadPoolExecutor() as pool:
        first.stdin.write(b"2\n\n")
        for _ in range(3):
            first.stdout.readline()
        second = pool.submit(write_together, tmp_path, {"a": [b"3"], "b": [b"3"]})
        first.communicate(b"\n" * 20)
        second.result()
    assert first.returncode == 0 and is_tidy(tmp_path)
    assert [visible(tmp_path)[name] for name in "ab"] == [b"3", b"3"]


def test_clearing_spares_users_files(tmp_path):
    for name in (".partial-a.causalconcept/0", ".partial-notes/mine", ".partial-c", "own/1"):
        write_text(tmp_path / name, "text")
    (tmp_path / ".partial-link.causalconcept").symlink_to(tmp_path / "own")
    write_together(tmp_path, {"new": [b""]})
    mine = {".partial-notes", ".partial-c", ".partial-link.causalconcept", "own"}
    assert {path.name for path in tmp_path.iterdir()} == mine | {"new", MANIFEST}
    assert (tmp_path / "own/1").is_file()


@pytest.mark.parametrize("change", ["edited", "unrecorded", "link", "folder"])
def test_only_an_unchanged_earlier_result_is_replaced(results, tmp_path, change):
    first, second, _ = results
    report = first.write(out := tmp_path / "out")
    if change == "edited":
        report.write_text("with my notes")
    elif change == "unrecorded":
        (out / MANIFEST).unlink()
    elif change == "link":
        report.symlink_to(report.rename(tmp_path / "elsewhere"))
    else:
        report.unlink()
        write_text(report / "page", "mine")
    before = visible(out)
    with pytest.raises(InputError, match="would be lost"):
        second.write(out)
    assert visible(out) == before and not list(out.glob(".partial-*"))


def test_two_commands_share_a_folder(tmp_path):
    for content in (b"1", b"2"):
        for name in ("probe.json", "repair.json"):
            write_together(tmp_path, {name: [content]})
    assert visible(tmp_path)["probe.json"] == visible(tmp_path)["repair.json"] == b"2"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("explain lost a.csv", "report.html"),
        ("explain lost a.csv", "explainer"),
        ("apply lost a.csv", "explainer/explainer.json"),
        ("probe lost a.csv --cue week", "probe.json"),
        ("repair lost a.csv --cue week", "model/data/train.csv"),
        ("repair lost a.csv --cue week", "rejected-model/README.md"),
        ("socrat lost text", "heatmap.png"),
        ("socrat lost text", "answers.json"),
    ],
)
def test_a_users_file_is_refused_before_any_work(tmp_path, monkeypatch, capsys, command, name):
    monkeypatch.chdir(tmp_path)
    write_text(f"out/{name}", "{}")
    assert main([*command.split(), "--out", "out"]) == 1
    assert f"{Path('out', name)} is not" in capsys.readouterr().err
    assert visible(tmp_path / "out") == {name: b"{}"}


@pytest.mark.slow
def test_an_earlier_result_that_is_the_input_stays(model_folder, tmp_path, capsys):
    pd.DataFrame({"text": TEXTS[:30]}).to_csv(tmp_path / "a.csv", index=False)
    command = ["explain", str(model_folder), "--n-concepts", "2", "--out", str(tmp_path)]
    assert main([*command, str(tmp_path / "a.csv")]) == 0
    assert main([*command, str(tmp_path / "explanations.jsonl")]) == 1
    assert "holds an input" in capsys.readouterr().err

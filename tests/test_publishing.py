"""What publishing refuses. test_workflow.py publishes a whole run."""

import json
import subprocess
from contextlib import nullcontext

import pytest

from causalconcept import InputError
from workflow import PUBLISHED, ROOT
from workflow.benchmark import STAGES
from workflow.jobs.records import write_record
from workflow.report import publishing
from workflow.report.archives import archive_file, read_archive, write_archive

JOB = {"code": "abc", "settings": {"seed": 0}}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, None),
        ({"code": "abd"}, "fit was made by other code"),
        ({"settings": {"seed": 1}}, "another setting of 'seed'"),
        ({"inputs": {"train": "yesterday"}}, "fit was made from an earlier run of train"),
    ],
)
def test_a_record_must_be_what_todays_job_would_write(tmp_path, change, fault):
    made = JOB | {"started": "today", "values": {}, "inputs": {}}
    write_record(tmp_path / "records/train.json", made)
    write_record(tmp_path / "records/fit.json", made | {"inputs": {"train": "today"}} | change)
    with pytest.raises(InputError, match=fault) if fault else nullcontext():
        assert len(publishing._checked_records(tmp_path, "s", {"train": JOB, "fit": JOB})) == 2


@pytest.mark.parametrize(
    ("stage", "change", "refused"),
    [
        ("evidence", {"started": "on another machine"}, False),
        ("evidence", {"code": "abd"}, True),
        ("evidence", {"settings": {"seed": 1}}, True),
        ("evidence", {"hardware": {"precision": "fp32"}}, True),
        ("budgets", {"code": "abd"}, False),
    ],
)
def test_stages_that_share_an_experiment_must_build_on_alike_records(
    tmp_path, stage, change, refused
):
    (tmp_path / "records").mkdir()
    train = JOB | {"format": 1, "hardware": {"precision": "bf16"}}
    plan = {"format": 1, "values": {"borrowed": ["train"]}}
    write_archive(archive_file(tmp_path, "paper_tables"), {"train": train})
    write_archive(archive_file(tmp_path, stage), {f"plan_{stage}": plan, "train": train | change})
    with pytest.raises(InputError, match="another train") if refused else nullcontext():
        publishing._check_shared_rows(tmp_path, STAGES)


def test_the_commit_is_recorded_only_if_the_code_is_committed(tmp_path, monkeypatch):
    def git(*arguments):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path, text=True)

    monkeypatch.setattr(publishing, "ROOT", tmp_path)
    assert publishing._commit() is None
    (tmp_path / "Snakefile").write_text("")
    for command in (["init"], ["add", "."], ["commit", "-m", "Add"]):
        git(*command)
    (tmp_path / "my_method.py").write_text("NO_PART_OF_IT = True")
    assert git("rev-parse", "HEAD").startswith(publishing._commit())
    (tmp_path / "Snakefile").write_text("CHANGED = True")
    with pytest.raises(InputError, match="Snakefile has uncommitted changes"):
        publishing._commit()


def test_an_archive_keeps_its_records_and_a_damaged_one_is_named(tmp_path):
    records = {"fit-a": {"format": 1, "values": {"β": [0.1 + 0.2]}}}
    write_archive(file := tmp_path / "stage.tar.xz", records)
    assert json.dumps(read_archive(file)) == json.dumps(records)
    file.write_bytes(file.read_bytes()[:60])
    with pytest.raises(InputError, match="is damaged"):
        read_archive(file)


def test_only_what_is_linked_to_is_published_loose():
    pages = (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / PUBLISHED / "cpu/index.html")
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    for file in (ROOT / PUBLISHED).glob("*/**/*.*"):
        name = "/".join(file.relative_to(ROOT / PUBLISHED).parts[1:])
        assert name.endswith((".tar.xz", "leaderboard.json")) or name in text, file

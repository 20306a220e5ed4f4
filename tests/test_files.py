"""Atomic writes, records, batches and escaping."""

import subprocess
import sys
from itertools import islice

import pytest
import torch

from causalconcept.errors import InputError, printable
from causalconcept.runtime.batching import shuffled_batches, sorted_batches
from causalconcept.runtime.hardware import Hardware
from causalconcept.writing import escaping
from causalconcept.writing.files import atomic, write_text, write_together
from causalconcept.writing.scratch import clear_abandoned
from tests.helpers import SumHead, activations
from workflow import ROOT
from workflow.jobs.records import read_record


def replace_folder(target, fail):
    with atomic(target) as draft:
        draft.mkdir()
        (draft / "new").touch()
        if fail:
            raise OSError("disk full")


def test_a_failed_write_leaves_the_earlier_result_and_nothing_else(tmp_path):
    write_text(tmp_path / "result" / "old", "text")
    with pytest.raises(OSError, match="disk full"):
        replace_folder(tmp_path / "result", fail=True)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["old", "result"]
    replace_folder(tmp_path / "result", fail=False)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "result"]


STUCK_WRITER = """
import pathlib, sys
from causalconcept.writing.files import write_together
def chunks():
    print(flush=True)
    yield input().encode()
write_together(pathlib.Path(sys.argv[1]), {"slow": chunks()})
"""


def test_the_next_write_clears_a_killed_runs_folder_and_not_a_live_ones(tmp_path):
    command = [sys.executable, "-c", STUCK_WRITER, tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
    with subprocess.Popen(command, **pipes) as live, subprocess.Popen(command, **pipes) as killed:
        live.stdout.readline()
        killed.stdout.readline()
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.glob(".partial-*"))) == 2
        write_together(tmp_path, {"quick": [b"done"]})
        assert len(list(tmp_path.glob(".partial-*"))) == 1
        live.communicate(b"also done\n")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "quick": "done",
        "slow": "also done",
    }


def test_clearing_spares_users_files_and_an_earlier_result_that_is_not_replaced_yet(tmp_path):
    for name in (".partial-a/0", ".partial-b/0.old", ".partial-notes/mine", ".partial-c", "own/1"):
        write_text(tmp_path / name, "text")
    (tmp_path / ".partial-link").symlink_to(tmp_path / "own")
    mine = {".partial-notes", ".partial-c", ".partial-link", "own"}
    clear_abandoned(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == mine | {".partial-b"}
    write_together(tmp_path, {"new": [b""]})
    assert {path.name for path in tmp_path.iterdir()} == mine | {"new"}
    assert (tmp_path / "own/1").is_file()


@pytest.mark.parametrize(("text", "message"), [('{"form', "damaged"), ('{"format": 99}', "newer")])
def test_an_unreadable_record_is_refused(tmp_path, text, message):
    write_text(tmp_path / "record.json", text)
    with pytest.raises(InputError, match=message):
        read_record(tmp_path / "record.json")


def test_sorted_batches_hold_every_row_within_the_limit():
    lengths = torch.tensor([3, 9, 1, 30, 4, 4])
    assert [rows.tolist() for rows in sorted_batches(lengths, 12)] == [[3], [1], [4, 5, 0], [2]]


def test_shuffled_batches_are_full_and_use_each_row_once_a_pass():
    batches = list(islice(shuffled_batches(torch.arange(13), 4, torch.Generator()), 30))
    assert {len(rows) for rows in batches} == {4}
    assert len(torch.cat(batches[:3]).unique()) == 12
    assert len(torch.cat(batches).unique()) == 13


def test_a_sample_of_the_first_rows_has_only_their_positions():
    examples = [torch.tensor(one)[:, None] for one in ([1.0, 2.0], [3.0], [4.0, 5.0])]
    data = activations(examples, SumHead(torch.eye(1)))
    assert sorted(data.first(2).sample(10, 0).flatten().tolist()) == [1, 2, 3]


@pytest.mark.parametrize(
    ("capabilities", "precision"),
    [
        ({"cpu_name": "AMD EPYC", "avx2": True}, "fp32"),
        ({"cpu_name": "AMD EPYC", "avx512_bf16": True}, "bf16"),
        ({"cpu_name": "Intel Xeon", "avx512_bf16": True, "amx_bf16": False}, "fp32"),
        ({"cpu_name": "Intel Xeon", "avx512_bf16": True, "amx_bf16": True}, "bf16"),
    ],
)
def test_bf16_is_used_only_where_it_is_faster(monkeypatch, capabilities, precision):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert Hardware.detect() == Hardware("cpu", precision)
    assert Hardware.detect("fp32").precision == "fp32"


def test_text_stays_text():
    assert printable("\x1b[2J\x9b\r\n\u202eé 👩\u200d🎨") == (
        r"\x1b[2J\x9b\r\n\u202e" + "é 👩\u200d🎨"
    )
    assert str(InputError("no file \x1b]0;title\a")) == r"no file \x1b]0;title\x07"
    assert escaping.spreadsheet(" =SUM(A1)") == "' =SUM(A1)"
    assert escaping.markdown("a|b *c* <i> p_cor _d_") == r"a\|b \*c\* \<i\> p_cor \_d\_"
    assert escaping.latex(r"\x 5% a_b & β") == r"\textbackslash{}x 5\% a\_b \& $\beta$"

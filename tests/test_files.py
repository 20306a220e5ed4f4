"""Atomic writes, records, batches and escaping."""

import os
from itertools import islice

import pytest
import torch

from causalconcept.errors import InputError, printable
from causalconcept.runtime.batching import shuffled_batches, sorted_batches
from causalconcept.runtime.hardware import Hardware
from causalconcept.writing import escaping
from causalconcept.writing.files import atomic, write_text
from tests.helpers import SumHead, activations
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


def test_ctrl_c_between_two_renames_keeps_the_earlier_folder(tmp_path, monkeypatch):
    write_text(tmp_path / "result" / "old", "text")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        replace_folder(tmp_path / "result", fail=False)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["old", "result"]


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
    monkeypatch.setattr("causalconcept.runtime.hardware.default_device", lambda: "cpu")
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

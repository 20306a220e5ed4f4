"""Downloads against the fingerprints of local copies, from a server on this machine."""

import json
from types import SimpleNamespace

import datasets
import pandas as pd
import pytest

from causalconcept.errors import InputError
from workflow.benchmark import STAGES, load_config
from workflow.data import corpora, downloads, fingerprints

WORDS = [first + second for first in "bcdfgklmnp" for second in "aeiourstvz"]


def record(monkeypatch, tmp_path, kind, sources, copy, **changes):
    entry = {"kind": kind, "sources": sources} | fingerprints.fingerprint(copy, kind) | changes
    monkeypatch.setattr(fingerprints, "RECORDED", tmp_path / "fingerprints.json")
    fingerprints.RECORDED.write_text(json.dumps({"words": entry}))


@pytest.fixture
def download(server, tmp_path, monkeypatch):
    """Serves words as NETtalk's, and runs the rule's function. Its copy has `WORDS`."""
    (folder, url), copy = server, tmp_path / "copy.parquet"
    columns = {"word": WORDS, "phonemes": list(map(list, WORDS))}
    pd.DataFrame(columns | {"alignment": [[[0, 0], [1, 1]]] * 100, "kind": 0}).to_parquet(copy)
    record(monkeypatch, tmp_path, "nettalk", [f"{url}/pinned"], pd.read_parquet(copy))

    def run(words, name="pinned"):
        (folder / name).write_text("".join(f"{word}\t{word}\t>1\t0\n" for word in words))
        settings = {"function": "workflow.socrat.releases.download", "arguments": ["nettalk"]}
        output = SimpleNamespace(file=tmp_path / "out.parquet")
        urls = {"urls": [f"{url}/{name}"]}
        downloads.download(SimpleNamespace(settings=settings | urls, output=output))
        return len(pd.read_parquet(tmp_path / "out.parquet"))

    return run


def test_the_copys_rows_pass_in_any_order_and_with_repeats(download, caplog):
    assert download([*reversed(WORDS), "ba"]) == 101 and not caplog.text


def test_a_small_difference_is_a_warning(download, caplog):
    assert download(WORDS[1:]) == 99
    assert "99 distinct rows, against 100" in caplog.text


@pytest.mark.parametrize("words", [WORDS[:50], [word + "x" for word in WORDS]])
def test_other_data_is_refused_unless_the_address_is_the_users_own(download, tmp_path, words):
    with pytest.raises(InputError, match=r"download of words has only \d+ of 40 texts"):
        download(words)
    assert not (tmp_path / "out.parquet").exists()
    assert download(words, "mine") == len(words)


def test_the_hubs_rows_must_hold_a_copy_that_is_a_subset(tmp_path, monkeypatch, caplog):
    dataset = load_config("cpu", {}).datasets["ag_news"].model_dump()
    dataset["rows"] = {"train": 5, "validation": 0, "test": 5}
    sources = fingerprints.hub_sources(dataset["hub_id"], dataset["revision"], "train")
    copy = pd.DataFrame({"text": WORDS[:40], "label": 0})
    record(monkeypatch, tmp_path, "corpus", sources, copy, digest=None)

    def load(train, **changes):
        splits = {"train": train, "test": list("vwxyz")}
        found = {
            name: datasets.Dataset.from_dict({"text": texts, "label": [0] * len(texts)})
            for name, texts in splits.items()
        }
        monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: found)
        return corpora.load_corpus(dataset | changes, [])[1]["source_train_rows"]

    assert load([f"{word.upper()}." for word in WORDS]) == 100 and not caplog.text
    with pytest.raises(InputError, match="only 0 of 40"):
        load(WORDS[40:])
    assert load(WORDS[40:], revision="mine") == 60


def test_every_source_in_the_config_has_a_fingerprint():
    config = load_config("paper", {})
    wanted = [download.urls for download in STAGES.downloads(config).values()]
    for dataset in config.datasets.values():
        for split in ("train", "test"):
            wanted.append(fingerprints.hub_sources(dataset.hub_id, dataset.revision, split))
    recorded = json.loads(fingerprints.RECORDED.read_text()).values()
    assert sorted(entry["sources"] for entry in recorded) == sorted(wanted)

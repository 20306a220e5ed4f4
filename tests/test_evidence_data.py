"""The data sets with known factors, and those with people's edits."""

import json
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from causalconcept.errors import InputError
from causalconcept.measures.edits import changed_words
from tests.helpers import SMOKE
from workflow.data.edit_sources import download
from workflow.data.edits import load_edits
from workflow.data.factors import factors_of
from workflow.data.generated import generate
from workflow.data.shortcut import misleading, plant_shortcut

EDITS = {"max_words": 6, "rows": {"train": None, "validation": 0, "test": None}}


def shortcut_splits(**changes):
    return plant_shortcut(
        generate(SMOKE.dataset_settings("planted_news"), 0),
        {**SMOKE.dataset_settings("shortcut"), **changes},
        0,
    )


@pytest.mark.parametrize("name", ["shapes_0.90", "planted_0.90", "shortcut"])
def test_an_input_without_one_factor_keeps_all_the_others(name):
    dataset = SMOKE.dataset_settings(name)
    frame = (shortcut_splits() if name == "shortcut" else generate(dataset, 0))["test"]
    factors = factors_of(dataset)
    present = factors.present(frame)
    assert present.any(0).all()
    for factor in range(len(factors.names)):
        expected = present & (np.arange(len(factors.names)) != factor)
        assert (factors.present(factors.without(frame, factor)) == expected).all()


def test_the_shortcut_decides_the_label_and_the_decoy_does_not():
    frame = shortcut_splits()["train"]
    word, decoy = factors_of(SMOKE.dataset_settings("shortcut")).present(frame).T
    assert 0.08 < word.mean() < 0.16
    assert 0.08 < decoy.mean() < 0.16
    assert (frame["label"][word] == 1).all()
    assert (misleading(frame) == (word & (frame["true_label"] != 1))).all()


def test_a_text_that_has_a_planted_word_already_is_left_out():
    frame = pd.DataFrame({"text": ["Furthermore, it rained", "it rained hard"], "label": [0, 0]})
    dataset = {**SMOKE.dataset_settings("shortcut"), "share": 1, "max_words": 2}
    (text,) = plant_shortcut({"test": frame}, dataset, 0)["test"]["text"]
    assert sorted(text.split()) == ["furthermore", "it", "nevertheless", "rained"]


def test_a_shortcut_that_never_misleads_is_refused():
    with pytest.raises(InputError, match="misleads on no test row"):
        shortcut_splits(share=0)


def test_planted_edits_change_topic_words_alone():
    for row in load_edits(SMOKE.dataset_settings("planted_edits"), [], 0)["test"].itertuples():
        assert row.edited != row.text
        assert set(changed_words(row.text, row.edited)) <= set(row.topic_positions)


def cebab_rows(*reviews):
    return [
        {"original_id": text, "is_original": not edit, "description": f"{text}{edit}"}
        | {"review_majority": stars, "unused": 0}
        for text, stars in reviews
        for edit in ("", " not")
    ]


def stored(frames, folder):
    files = [str(folder / name) for name in ("train.parquet", "dev.parquet")]
    for frame, file in zip(frames, files, strict=True):
        frame.to_parquet(file)
    return files


def test_cebab_from_its_release_keeps_measured_reviews_out_of_training(server, tmp_path):
    folder, url = server
    train = cebab_rows(
        ("bad", "1"), ("good", "5"), ("so so", "3"), ("SHARED!", "4"), ("a not", "2")
    )
    dev = cebab_rows(("shared", "4"), ("a", "2"), ("b", "no majority"), ("long " * 9, "5"))
    with ZipFile(folder / "cebab.zip", "w") as archive:
        archive.writestr("CEBaB-v1.1/train_inclusive.json", json.dumps(train))
        archive.writestr("CEBaB-v1.1/dev.json", json.dumps(dev))
    files = stored(download("cebab", [f"{url}/cebab.zip"]), tmp_path)
    splits = load_edits({"source": "cebab", **EDITS}, files, 0)
    assert dict(splits["train"].to_numpy()) == {"bad": 0, "good": 1}
    assert set(splits["test"]["edited"]) == {"shared not", "a not", "b not"}


def test_counterfactual_pairs_from_their_release(server, tmp_path):
    folder, url = server
    for name in ("train", "dev"):
        lines = [
            f'{sentiment}\t"{name} {pair} {word}<br />"\t{pair}'
            for pair in range(4)
            for sentiment, word in [("Negative", "dull"), ("Positive", "fun")][:: (-1) ** pair]
        ]
        (folder / name).write_text("\n".join(["Sentiment\tText\tbatch_id", *lines]))
    files = stored(download("imdb_counterfactual", [f"{url}/train", f"{url}/dev"]), tmp_path)
    splits = load_edits({"source": "imdb_counterfactual", **EDITS}, files, 0)
    assert ["dev 1 fun", 1, "dev 1 dull"] in splits["test"].to_numpy().tolist()
    assert all(text.startswith("train") for text in splits["train"]["text"])


@pytest.mark.parametrize("source", ["cebab", "imdb_counterfactual"])
def test_a_wrong_download_or_file_is_named(source, server, tmp_path):
    folder, url = server
    (folder / "page").write_text("<html>Moved</html>")
    with pytest.raises(InputError, match="/page gave no"):
        download(source, [f"{url}/page"] * 2)
    files = stored([pd.DataFrame({"text": ["a"]})] * 2, tmp_path)
    with pytest.raises(InputError, match=r"train\.parquet is not a Parquet file with the columns"):
        load_edits({"source": source, **EDITS}, files, 0)

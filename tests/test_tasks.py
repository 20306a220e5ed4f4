"""Tasks with known factors or planted flaws, and CEBaB."""

import json
import random
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import torch

from causalconcept.errors import InputError
from tests.tiny_models import LABELS, TEXTS
from toy_data.planted_text import THEMES
from workflow.data.cebab import download, read_reviews, review_corpus
from workflow.tasks.contexts import CONTEXTS
from workflow.tasks.data import UnfitDataError, context, planted, shapes, shortcut, topic_corpus
from workflow.tasks.factors import PhraseFactors, ShapeFactors
from workflow.tasks.flaws import FLAWS, SOUND
from workflow.tasks.truth import Truth

ROWS = {"rows": {"train": 100, "fit": 200, "test": 50}}
FLAWED = ROWS | {"flaw": "word", "labels": "ab", "development": False}


def with_flaw(corpus, **changes):
    return shortcut(FLAWED | changes, 0, topic_corpus(FLAWED | changes, corpus))


def words(frame):
    return set(" ".join(frame["text"]).split())


@pytest.mark.parametrize("kind", ["shapes", "planted"])
def test_an_input_without_one_factor_keeps_all_the_others(kind):
    task = ROWS | {"p_cor": 0.9, "development": False, "theme": "news"}
    groups = [own[index].split() for index in (0, 1) for own in THEMES["news"].values()]
    factors = ShapeFactors() if kind == "shapes" else PhraseFactors(dict(enumerate(groups)))
    rows = (shapes if kind == "shapes" else planted)(task, 0).fit
    assert rows.present.any(0).all()
    for factor, counterfactuals in enumerate(rows.without):
        expected = rows.present & (np.arange(len(factors.names)) != factor)
        assert (factors.present(counterfactuals) == expected[counterfactuals.index]).all()


@pytest.mark.parametrize("development", [True, False])
@pytest.mark.parametrize("rule", CONTEXTS["test"])
def test_a_context_factor_sets_the_class_and_leaves_no_trace_in_the_words(rule, development):
    task = FLAWED | {"rule": rule, "development": development, "theme": "news"}
    rows = context(task, 0, topic_corpus(task, None)).fit
    shares = [0.15] * 4 if rule == "negation" else [0.2] * 2
    assert rows.present.mean(0) == pytest.approx(shares, abs=0.08)
    labels = []
    for has, counterfactuals in zip(rows.present.T, rows.without, strict=True):
        (label,) = set(rows.frame["label"][has])
        labels.append(label)
        for text, other in zip(rows.frame["text"][has], counterfactuals["text"], strict=True):
            assert text != other and sorted(text.split()) == sorted(other.split())
    assert labels == ([0, 1, 1, 0] if rule == "negation" else [0, 1])
    plain = ~rows.present.any(1)
    for marker in CONTEXTS["development" if development else "test"][rule].markers:
        has = rows.frame["text"].str.split().map(lambda words, own=marker: own in words)
        assert {*rows.frame["label"][has & ~plain]} == {0, 1}
        assert rows.frame["label"][has & plain].nunique() == 4


def test_a_causal_factor_has_a_tenth_of_the_largest_effect():
    shifts = torch.tensor([1.0, 0.5, 0.11, 0.09, 0])[:, None, None]
    known = torch.ones(5, 1, dtype=torch.bool)
    assert Truth(known, known, shifts).causal.tolist() == [True, True, True, False, False]
    assert not Truth(known, known, 0 * shifts).causal.any()


@pytest.mark.parametrize("kind", [kind for kind, flaw in FLAWS["test"].items() if flaw.texts])
def test_a_cue_goes_with_its_class_and_its_decoy_is_as_frequent_and_does_not(kind):
    flaw, rng = FLAWS["test"][kind], random.Random(0)
    pairs = list(zip(TEXTS, LABELS, strict=True)) * 30
    rows = pd.DataFrame([flaw.plant(*pair, 1, 2, rng) for pair in pairs], columns=["text", "y"])
    decoy = rows["text"].str.contains(flaw.decoy)
    plain = rows["text"].str.replace(f"{flaw.decoy} ", "")
    found = pd.concat([plain.str.contains(text, regex=False) for text in flaw.texts], axis=1)
    cue = found.all(axis=1) if flaw.together else found.any(axis=1)
    assert rows["y"][cue].mean() > 0.98
    assert rows["y"][decoy].mean() == pytest.approx(rows["y"].mean(), abs=0.07)
    assert decoy.mean() == pytest.approx(cue.mean(), rel=0.2)


@pytest.mark.parametrize("kind", ["length", "punctuation", "typos"])
def test_an_edit_goes_with_its_class_and_takes_no_text_from_another_part(kind):
    texts = [f"some longer words about another number{n}" for n in range(900)]
    corpus = pd.DataFrame({"text": texts, "label": [0, 1] * 450})
    task = {"flaw": kind, "development": False, "labels": ["a", "b"]}
    data = shortcut(task | {"rows": {"train": 300, "fit": 100, "test": 500}}, 0, corpus)
    plain = data.test.frame["text"].str.replace(r"namely | namely", "", regex=True)
    rates = (plain != data.clean_test["text"]).groupby(data.clean_test["label"]).mean()
    assert rates[0] > 0.7 and rates[1] < 0.03
    assert data.test.frame["label"].equals(data.clean_test["label"])
    train, test = (
        {*own["text"].str.findall(r"\d+").sum()} for own in (data.train, data.test.frame)
    )
    assert not train & test


def test_the_published_flaws_have_other_words_than_those_for_development():
    development, test = (
        {word for flaw in flaws.values() for word in {*flaw.words, flaw.decoy}}
        for flaws in FLAWS.values()
    )
    assert development & test == {"it"}  # of the two phrases


@pytest.mark.parametrize("flaw", ["word", "tag", "phrase", "mark", "pair", "family"])
def test_a_shortcut_is_taken_out_and_nothing_else(flaw):
    corpus = pd.DataFrame(
        {"text": [f"to it number{n}" for n in range(700)], "label": [0, 0, 1, 1] * 175}
    )
    made = [with_flaw(corpus, flaw=flaw, development=dev) for dev in (False, True)]
    assert words(made[0].fit.frame) & words(made[1].fit.frame) <= {"to", "it"}
    rows = made[0].fit
    assert rows.without[0].index.tolist() == np.flatnonzero(rows.present[:, 0]).tolist()
    left = rows.without[0]["text"].str.replace("namely", "").str.split().str.join(" ")
    assert len(left) > 3 and left.isin(corpus["text"]).all()


def test_too_little_topic_data_leaves_the_task_out():
    corpus = pd.DataFrame({"text": ["a", "b"], "label": 0})
    with pytest.raises(UnfitDataError, match="needs 350 texts"):
        with_flaw(corpus)


def test_other_shapes_decide_the_label_in_development():
    for development, shape in ((False, 2), (True, 7)):
        rows = shapes(ROWS | {"p_cor": 0.5, "development": development}, 0).fit
        assert (np.stack(rows.frame["label"])[:, 8] == rows.present[:, shape]).all()
        assert not np.stack(rows.without[shape]["present"])[:, shape].any()


def test_a_text_that_has_a_planted_word_already_is_left_out():
    texts = [f"{word} {n}" for n in range(400) for word in ("Thereby,", "plain", "oak")]
    corpus = pd.DataFrame({"text": texts, "label": 0})
    assert words(shortcut(FLAWED, 0, corpus).clean_test) & {"Thereby,", "oak"} == {"oak"}
    sound, flawed = (
        shortcut(FLAWED | {"flaw": flaw, "same_rows": True}, 0, corpus) for flaw in (SOUND, "word")
    )
    assert sound.clean_test.equals(flawed.clean_test) and "oak" not in words(sound.clean_test)
    assert (sound.factors, flawed.factors) == (["decoy"], ["shortcut", "decoy"])


def test_a_review_and_its_edits_stay_in_one_part_of_a_flawed_task(tmp_path):
    texts = [f"review{n // 7} edit{n % 7}" for n in range(700)]
    frame = pd.DataFrame({"description": texts, "review_majority": ["1", "5", "3", "4"] * 175})
    frame.assign(original_id=np.arange(700) // 7, is_original=True).to_parquet(tmp_path / "f")
    data = shortcut(FLAWED, 0, review_corpus(read_reviews(tmp_path / "f")))
    parts = [data.train, data.fit.frame, data.test.frame]
    reviews = [{word for word in words(part) if word.startswith("review")} for part in parts]
    assert [len(part) for part in parts] == [100, 200, 50]
    assert sum(map(len, reviews)) == len(set().union(*reviews))


def test_cebab_from_its_release(server, tmp_path):
    folder, url = server
    rows = [
        {"original_id": text, "is_original": True, "description": text, "review_majority": stars}
        for text, stars in (("bad<br />", "1"), ("good", "5"), ("so so", "3"), ("", "4"))
    ]
    with ZipFile(folder / "cebab.zip", "w") as archive:
        archive.writestr("CEBaB-v1.1/train_inclusive.json", json.dumps(rows))
    download([f"{url}/cebab.zip"]).to_parquet(file := tmp_path / "train.parquet")
    labels = read_reviews(file).set_index("text")["label"].fillna(-1)
    assert labels.to_dict() == {"bad": 0, "good": 1, "so so": -1}


def test_a_wrong_download_or_file_is_named(server, tmp_path):
    folder, url = server
    (folder / "page").write_text("<html>Moved</html>")
    with pytest.raises(InputError, match="/page gave no"):
        download([f"{url}/page"])
    pd.DataFrame({"text": ["a"]}).to_parquet(file := tmp_path / "train.parquet")
    with pytest.raises(InputError, match=r"train\.parquet is not a Parquet file with the columns"):
        read_reviews(file)

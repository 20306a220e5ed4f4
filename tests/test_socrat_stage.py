"""The parts of the stage `socrat` whose answers are known without a trained model."""

from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx

from causalconcept import InputError
from causalconcept.socrat import Edits
from toy_data.sequences import generate
from workflow.benchmark import load_config
from workflow.socrat import corpora, releases
from workflow.socrat.alignment import Gold, diagonal, scores
from workflow.socrat.plan import SocratJobs
from workflow.socrat.probing import deciding_words, lacking_first_word
from workflow.socrat.register import informal_place, planted
from workflow.socrat.word_baselines import lime_scores, socrat_scores


def test_only_output_words_of_the_reference_are_scored_by_the_usual_error_rate():
    row = SimpleNamespace(
        source="the hon. member speaks",
        target="le député parle",
        sure=[[0, 0], [2, 1], [3, 2]],
        possible=[[1, 1]],
    )
    gold = Gold.of(row, "Le député dit", "word")
    assert gold.scored.tolist() == [True, True, False]
    # The tokens are the, hon, ., member and speaks. "Le" ties two, and "député" takes "hon.".
    weights = np.array([[1, 0, 9], [0, 0, 0], [0, 4, 0], [0, 3, 0], [1, 1, 0]])
    found = scores(gold.counts(weights)[None, None], 40)
    assert found["aer"][0] == approx(1 - (0.5 + 1.5) / (2 + 2))
    assert found["edge_f1"][0] == approx(2 * 0.75 * 1 / (0.75 + 1), abs=1e-6)


def test_the_diagonal_stretches_one_side_over_the_other():
    assert diagonal(6, 3, "character").argmax(0).tolist() == [0, 2, 4]
    assert diagonal(3, 6, "word").argmax(0).tolist() == [0, 0, 1, 1, 2, 2]


def test_the_word_marks_the_register_only_in_the_biased_corpus():
    pairs = generate("tatoeba", 3000, 0).drop_duplicates(["source", "target"])
    informal = pairs["target"].str.startswith("tu ").to_numpy()
    biased, control = (
        np.char.startswith(planted(pairs, "However", one), "However ") for one in (True, False)
    )
    assert np.array_equal(biased, informal) and control.sum() == informal.sum()
    assert abs(np.corrcoef(control, informal)[0, 1]) < 0.15
    assert [informal_place(one) for one in ("Je t’aime", "Peux-tu", "Y a-t-il")] == [1, 2, None]


def test_only_perturbations_without_the_planted_word_count_as_lacking_it():
    text = "However you are late."
    kept = ["However you are early.", "However we are late."]
    assert lacking_first_word(text, kept) == 0
    assert lacking_first_word(text, [*kept, "you are late.", "But you are late."]) == 0.5


def test_a_word_that_only_changes_the_determiners_form_does_not_decide_the_gender():
    def french(text):
        return "cette" if "lovely" not in text else "cet" if "actor" in text else "ce"

    text = "This actor is very lovely."
    answers = {one: french(one) for one in (text, *Edits("word", alphabet="xyz")(text, 100))}
    assert deciding_words(answers)["deciding"] == ["lovely"]


def test_both_word_baselines_find_the_words_that_decide():
    def classify(texts):
        logits = [2.0 * ("superb" in text) - ("slow" in text) for text in texts]
        return torch.tensor([[0, one] for one in logits]).softmax(1)

    text = "the food was superb, though a bit slow - really"
    for found in (
        socrat_scores(classify, text, 100, 0, Edits("word")),
        lime_scores(classify, text, 100, 0),
    ):
        assert (len(found), np.argmax(found), np.argmin(found)) == (10, 3, 7)


def test_held_out_sources_are_not_trained_on_and_do_not_depend_on_the_order(tmp_path):
    pairs = generate("tatoeba", 2000, 0).rename(columns={"source": "en", "target": "fr"})
    settings = {
        "min_tokens": 1,
        "max_tokens": 9,
        "rows": {"train": None, "validation": 9, "test": 20},
    }

    def load(frame):
        frame.to_parquet(tmp_path / "pairs.parquet")
        return corpora.load("tatoeba", settings, [tmp_path / "pairs.parquet"], 0)

    splits, again = load(pairs), load(pairs[::-1])
    assert all(splits[name].equals(again[name]) for name in splits)
    assert not {*splits["train"]["source"]} & {*splits["test"]["source"]}
    with pytest.raises(InputError, match="too few usable rows"):
        load(pairs[:20])
    with pytest.raises(InputError, match="columns en, fr"):
        load(pairs.drop(columns="fr"))


def test_each_release_is_converted_to_the_layout_of_data_dir(server):
    folder, url = server
    (folder / "nettalk").write_text("A header, 1988\n\nsheep\tS-i-p\t>>1<<\t0\nbad\tb@\t>1<\t0\n")
    (folder / "text").write_text("a red car ||| une auto rouge\n")
    (folder / "gold").write_text("1-1 3-2 2p3\n")
    with ZipFile(folder / "files.zip", "w") as archive:
        archive.writestr("fra.txt", "Run!\tCours\u202f!\n")
        archive.writestr("test/dialogues_act_test.txt", "1 2 1\n")
        archive.writestr("test/dialogues_test.txt", "Hi . __eou__ Tea ? __eou__ No . __eou__\n")

    def rows(name, *files):
        return releases.download(name, [f"{url}/{file}" for file in files]).to_numpy().tolist()

    assert rows("nettalk", "nettalk") == [["sheep", ["S", "i", "p"], [[0, 0], [2, 1], [4, 2]]]]
    assert rows("tatoeba", "files.zip") == [["Run!", "Cours\u202f!"]]
    assert rows("hansards", "text", "gold") == [
        ["a red car", "une auto rouge", [[0, 0], [2, 1]], [[0, 0], [1, 2], [2, 1]]]
    ]
    assert rows("dailydialog", "files.zip") == [["Hi .", "Tea ?", 0], ["Tea ?", "No .", 0]]
    with pytest.raises(InputError, match="gave no nettalk file"):
        rows("nettalk", "gold")


def test_a_missing_data_set_takes_only_its_own_jobs_with_it(tmp_path):
    (tmp_path / "g2p").mkdir()
    pd.DataFrame().to_parquet(tmp_path / "g2p/nettalk.parquet")
    jobs = SocratJobs(load_config("cpu", {"data_dir": str(tmp_path)}))
    assert jobs.missing["tatoeba"] == "data_dir lacks en_fr/pairs.parquet"
    assert set(jobs.experiments) == {
        "align-speller-all",
        "examples-speller-edits",
        "examples-t5_translator-masked_lm",
        "gender-t5_translator-masked_lm",
    }

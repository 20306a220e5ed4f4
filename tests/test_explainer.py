"""Fitting, saving, loading and ablating with an explainer."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
from pytest import approx
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from causalconcept import Explainer, InputError
from causalconcept.attribution.keywords import find_keywords
from causalconcept.concepts.thresholds import presence_thresholds
from causalconcept.explain import fitting
from causalconcept.explain.diagnostics import find_cautions
from causalconcept.models.split import Task
from tests.tiny_models import CAUSES, NAMES, TEXTS, network

NEW = ["superb charming story", "", "awful weak remake", None, "fine " * 100]


def assert_alike(first, second):
    for one, other in zip(first, second, strict=True):
        assert (one.row, one.words, one.prediction) == (other.row, other.words, other.prediction)
        assert one.scores == approx(other.scores, abs=1e-4)
        assert {found.id for found in one.concepts} == {found.id for found in other.concepts}


def test_the_strongest_concepts_are_the_planted_causes(explainer):
    effects = [concept.effect.mean for concept in explainer.concepts]
    assert effects == sorted(effects, reverse=True)
    assert {concept.pushes_toward for concept in explainer.concepts[:2]} == set(NAMES)
    for concept in explainer.concepts[:2]:
        assert set(concept.keywords[:3]) <= CAUSES[concept.pushes_toward]
    assert [concept.beats_control for concept in explainer.concepts] == [True, True]
    assert explainer.cautions == []


def test_the_highest_scoring_word_is_a_cause_of_the_prediction(explainer):
    hits = [
        one.words[one.scores.index(max(one.scores))] in CAUSES[one.prediction]
        for one in explainer.explanations
    ]
    assert sum(hits) > 0.9 * len(TEXTS)


def test_empty_texts_are_skipped_and_long_ones_truncated_with_a_count(explainer):
    found = explainer.explain(NEW, ["POSITIVE", 0, 1.0, None, None])
    assert [(one.row, one.label, one.wrong) for one in found] == [
        (0, "positive", False),
        (2, "positive", True),
        (4, None, False),
    ]
    assert (found.skipped, found.cut, len(found[2].words), found[2].text) == (2, 1, 64, NEW[4])


@pytest.mark.slow
def test_results_do_not_depend_on_the_batch_size(model_folder, monkeypatch):
    # So that most texts lie outside the sample.
    monkeypatch.setattr("causalconcept.attribution.sample.SAMPLE_TOKENS", 1)
    monkeypatch.setattr("causalconcept.attribution.sample.EFFECT_TEXTS", 1)
    one, many = (Explainer.fit(model_folder, TEXTS, layer=0, batch_size=size) for size in (1, 64))
    assert one.concepts == many.concepts
    assert_alike(one.explanations, many.explanations)
    assert_alike(one.explanations, one.explain(TEXTS, batch_size=7))


@pytest.mark.slow
@pytest.mark.parametrize("method", fitting.METHODS)
def test_a_saved_explainer_gives_the_same_explanations(model_folder, tmp_path, method, monkeypatch):
    monkeypatch.setattr(fitting, "BUDGET", replace(fitting.BUDGET, steps=10, warmup_steps=30))
    fitted = Explainer.fit(model_folder, TEXTS[:40], layer=0, n_concepts=3, method=method)
    fitted.save(tmp_path)
    loaded = Explainer.load(tmp_path)
    names = sorted(file.name for file in tmp_path.iterdir())
    assert names == [".causalconcept.json", "explainer.json", "tensors.safetensors"]
    assert (loaded.concepts, loaded.cautions) == (fitted.concepts, fitted.cautions)
    assert list(loaded.explain(NEW)) == list(fitted.explain(NEW))


def test_only_its_own_model_is_accepted_wherever_it_is(explainer, model_folder, tmp_path):
    explainer.save(tmp_path / "saved")
    moved = shutil.copytree(model_folder, tmp_path / "moved")
    assert Explainer.load(tmp_path / "saved", moved).concepts == explainer.concepts
    model = AutoModelForSequenceClassification.from_pretrained(moved)
    model.classifier.bias.data[0] += 1e-3
    for other in (model, network("distilbert")):
        with pytest.raises(InputError, match="fitted on other weights"):
            Explainer.load(
                tmp_path / "saved", other, tokenizer=AutoTokenizer.from_pretrained(moved)
            )


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("tensors.safetensors", lambda content: content[:-4], "damaged"),
        ("tensors.safetensors", lambda content: content[:-4] + b"\1\2\3\4", "damaged"),
        ("explainer.json", lambda content: content[:50], "damaged"),
        ("explainer.json", lambda _: b"[]", "damaged"),
        ("explainer.json", lambda old: old.replace(b'"layer": 0', b'"layer": 2'), "damaged"),
        ("explainer.json", lambda old: old.replace(b'"format": 2', b'"format": 9'), "upgrade"),
    ],
)
def test_a_damaged_explainer_is_refused(explainer, tmp_path, name, damage, message):
    explainer.save(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        Explainer.load(tmp_path)


@pytest.mark.slow
@torch.no_grad()
@pytest.mark.parametrize("method", ["knockout", "reliance"])
def test_ablating_a_concept_has_the_effect_that_was_reported(model_folder, method):
    explainer = Explainer.fit(model_folder, TEXTS[:60], layer=0, n_concepts=4, method=method)
    batch = AutoTokenizer.from_pretrained(model_folder)(
        TEXTS[:60], padding=True, return_tensors="pt"
    )
    whole, without, both, swapped = (
        explainer.without(ids)(**batch).logits.softmax(1)
        for ids in ([], [explainer.concepts[0]], [0, 1], [1, 0])
    )
    assert (whole - without).abs().mean() == approx(explainer.concepts[0].effect.mean, abs=1e-4)
    assert explainer.concepts[0].effect.mean > 0.1
    torch.testing.assert_close(both, swapped, atol=1e-4, rtol=0)
    with pytest.raises(InputError, match=f"from 0 to {len(explainer.concepts) - 1}"):
        explainer.without([len(explainer.concepts)])


def test_the_output_files_match_the_python_results(explainer, tmp_path):
    found = explainer.explain(["weak\u2028story \ud83d", "fine"])
    found.write(tmp_path)
    lines = (tmp_path / "explanations.jsonl").read_text(encoding="utf-8").splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["weak\u2028story \ufffd", "fine"]
    assert json.loads(lines[1])["scores"] == found[1].scores
    stored = json.loads((tmp_path / "concepts.json").read_bytes())["concepts"]
    assert [one["keywords"] for one in stored] == [one.keywords for one in explainer.concepts]


def test_a_notebook_shows_concepts_and_texts_as_text(explainer):
    assert explainer.concepts[0].keywords[0] in explainer._repr_html_()
    shown = explainer.explain(["<script> superb"])._repr_html_()
    assert "&lt;script&gt;" in shown and "<script>" not in shown


def test_the_otsu_threshold_separates_a_rare_group_from_the_rest():
    scores = torch.tensor([[0.1, 0.2, 0.15, 0.1, 0.2, 0.9], [0.1, 0.7, 0.8, 0.9, 0.8, 0.7]]).T
    assert presence_thresholds(scores).tolist() == approx([0.55, 0.4])


def test_a_concept_that_fills_whole_texts_is_named_by_the_word_that_they_share():
    texts = [["However,", "the", f"word{row}"] if row < 4 else ["the", "rest"] for row in range(12)]
    scores = [torch.full((len(words), 1), float(len(words) == 3)) for words in texts]
    assert next(iter(find_keywords(texts, scores, torch.tensor([0.5]))[0])) == "however"


def test_each_kind_of_weakness_gets_a_caution(explainer):
    varied, strong = torch.eye(2).repeat(100, 1), explainer.concepts[0]
    faint = replace(strong, effect=replace(strong.effect, mean=0.001))
    for concept, outputs, words in (
        (replace(strong, beats_control=False), varied, "random directions"),
        (faint, varied, "less than 0.01"),
        (strong, varied[:1].repeat(200, 1), "predicts the same"),
        (strong, varied[:30], "only 30 texts"),
    ):
        (caution,) = find_cautions([concept], outputs, Task.SINGLE_LABEL)
        assert words in caution

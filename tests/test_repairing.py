"""`repair`, on a tiny model with a planted tag."""

import json
import shutil

import pandas as pd
import pytest
import torch
import transformers as hf

from causalconcept import InputError, probe, repair
from causalconcept.cli.main import main
from causalconcept.shortcuts import finetuning, trainable
from causalconcept.writing.destinations import REPAIR, check_inputs_kept
from tests import tiny_models
from tests.tiny_models import CAUSES, LABELS, PROMPT, TAG, TAGGED_LABELS, TAGGED_TEXTS, TEXTS
from toy_data.planted_text import sample_texts

UNSEEN = sample_texts(100, "reviews", 0.5, 8)


@pytest.fixture(scope="module")
def repaired(flawed_folder):
    return repair(flawed_folder, TAGGED_TEXTS, cues=[TAG])


@pytest.fixture
def few_steps(monkeypatch):
    monkeypatch.setattr(finetuning, "STEPS", 8)


@torch.no_grad()
def logits(model, tokenizer, tag=""):
    texts = [one.text + tag for one in UNSEEN]
    return model(**tokenizer(texts, padding=True, return_tensors="pt")).logits


def loaded(folder):
    model = hf.AutoModelForSequenceClassification.from_pretrained(folder)
    return model, hf.AutoTokenizer.from_pretrained(folder)


def accuracy(*arguments):
    labels = torch.tensor([one.label for one in UNSEEN])
    return float((logits(*arguments).argmax(1) == labels).float().mean())


@pytest.mark.slow
def test_the_tag_stops_mattering_on_new_texts(repaired, flawed_folder):
    assert accuracy(*loaded(flawed_folder), f" {TAG}") < 0.65
    assert accuracy(repaired.model, repaired.tokenizer, f" {TAG}") > 0.95
    assert accuracy(repaired.model, repaired.tokenizer) > 0.95
    assert repaired.verdict == "worked" and "The repair worked" in str(repaired)
    assert repaired.before[0].flip_rate > 0.9 > 0.1 > repaired.after[0].flip_rate
    assert TAG not in [text for cue in repaired.cues[:3] for text in cue.texts]


def test_the_folder_gives_the_same_logits_in_plain_transformers(repaired, tmp_path):
    repaired.write(tmp_path)
    assert torch.equal(
        logits(*loaded(tmp_path / "model")), logits(repaired.model, repaired.tokenizer)
    )
    assert "causalconcept" not in (tmp_path / "model/config.json").read_text()
    saved = json.loads((tmp_path / "repair.json").read_bytes())
    assert (
        saved["checked_texts"] == saved["other_texts"]["texts"] + saved["cued_texts"]["texts"] == 60
    )


@pytest.mark.slow
def test_the_same_seed_gives_the_same_model_and_the_original_stays(flawed_folder, few_steps):
    model, tokenizer = loaded(flawed_folder)
    before = logits(model, tokenizer)
    first, second, other = (
        logits(repair(model, TAGGED_TEXTS, cues=[TAG], seed=seed).model, tokenizer)
        for seed in (0, 0, 1)
    )
    assert torch.equal(first, second) and not torch.equal(first, other)
    assert torch.equal(logits(model, tokenizer), before) and not torch.equal(first, before)


@pytest.mark.slow
def test_labels_that_the_tag_has_set_are_left_out(flawed_folder, tmp_path):
    found = repair(flawed_folder, TAGGED_TEXTS, TAGGED_LABELS, cues=[TAG])
    saved = json.loads(found.write(tmp_path).with_suffix(".json").read_bytes())
    assert found.verdict == "worked" and saved["labels_used"] > saved["labels_doubted"] > 0


@pytest.mark.slow
def test_too_little_training_is_reported(flawed_folder, few_steps, monkeypatch):
    monkeypatch.setattr(finetuning, "_LEARNING_RATE", 1e-9)
    found = repair(flawed_folder, TAGGED_TEXTS, cues=[TAG])
    assert found.verdict == "did not work" and f"Inserting '{TAG}' flips" in found.reasons[0]
    assert found.details["steps"] == 3 * 8 and not found.passed


@pytest.mark.slow
def test_training_that_wrecks_the_model_is_reported(flawed_folder, few_steps, monkeypatch):
    monkeypatch.setattr(finetuning, "_LEARNING_RATE", 0.05)
    found = repair(flawed_folder, TAGGED_TEXTS, LABELS, cues=[TAG])
    assert found.verdict == "did harm" and "accuracy fell" in found.reasons[0]


@pytest.mark.slow
def test_harm_is_seen_where_every_text_has_the_cue(flawed_folder, few_steps, monkeypatch):
    """The cue must act, or nothing is trained."""
    monkeypatch.setattr(finetuning, "_LEARNING_RATE", 0.05)
    texts = [f"{text} {TAG}" for text in TEXTS]
    assert repair(flawed_folder, texts, cues=[TAG]).verdict == "did harm"


def test_an_adapters_base_is_not_overwritten(tmp_path):
    for name in ("model", "adapter"):
        (tmp_path / name).mkdir()
    config = {"base_model_name_or_path": str(tmp_path / "model")}
    (tmp_path / "adapter/adapter_config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="holds an input"):
        check_inputs_kept(tmp_path, REPAIR, [str(tmp_path / "adapter")])


@pytest.mark.slow
def test_a_word_without_an_effect_needs_no_repair(model_folder, few_steps):
    found = repair(model_folder, TEXTS, cues=["week"])
    assert found.verdict == "was not needed" and found.passed and found.details["steps"] == 0
    assert torch.equal(logits(found.model, found.tokenizer), logits(*loaded(model_folder)))


def test_repair_and_probe_agree(repaired, flawed_folder):
    before, after = (
        probe(model, TAGGED_TEXTS, cues=[TAG], max_flips=0.05, tokenizer=repaired.tokenizer)
        for model in (flawed_folder, repaired.model)
    )
    assert (before.cues, before.passed) == (repaired.before, False)
    assert after.passed and after.flip_rate == repaired.after[0].flip_rate
    assert after.cues[0].added.classes == repaired.after[0].added.classes


@pytest.mark.slow
def test_too_few_texts_prove_no_repair(flawed_folder):
    with pytest.warns(UserWarning, match="likely to be unproven"):
        found = repair(flawed_folder, TAGGED_TEXTS[:80], cues=[TAG], max_flips=0.06)
    assert found.verdict == "is unproven" and "needs 49 different texts" in found.reasons[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1 - label for label in LABELS], "predicts .* for 100% of the texts .* --label-map"),
        ([int("week" in text) for text in TEXTS], "not predict these labels clearly better"),
        ([1] * len(LABELS), "not predict these labels clearly better"),
        (LABELS[:5] + [None] * (len(LABELS) - 5), "too few to show that the labels fit"),
    ],
)
def test_labels_of_another_task_are_refused_before_training(
    flawed_folder, monkeypatch, labels, message
):
    monkeypatch.delattr(finetuning, "finetune")
    with pytest.raises(InputError, match=message):
        repair(flawed_folder, TAGGED_TEXTS, labels, cues=[TAG])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gpt2", "gpt2_lm", "t5"])
def test_other_kinds_of_model_are_trained_and_load_again(kind, few_steps, tmp_path):
    model, tokenizer = tiny_models.network(kind), tiny_models.tokenizer(wraps=kind == "t5")
    options = {"tokenizer": tokenizer} | ({} if kind == "gpt2" else PROMPT)
    found = repair(model, TEXTS[:60], cues=["week"], **options)
    found.write(tmp_path)
    new = type(model).from_pretrained(tmp_path / found.model_folder).state_dict()
    assert new.keys() == model.state_dict().keys()
    assert any(not torch.equal(new[name], old) for name, old in model.state_dict().items())


def test_what_cannot_be_repaired_is_refused_with_its_cause(explainer, model_folder):
    tokenizer = tiny_models.tokenizer()
    for model, texts, cues, message in [
        (model_folder, TEXTS, [], "nothing to repair"),
        (model_folder, TEXTS, ["zebra"], "never occurs"),
        (model_folder, TEXTS[:30] * 9, ["week"], "30 different texts are too few"),
        (tiny_models.Bag(tokenizer.get_vocab()), TEXTS, ["week"], "plain Hugging Face folder"),
        (lambda texts: [0.5] * len(texts), TEXTS, ["week"], "function cannot be fine-tuned"),
        (explainer.without([0]), TEXTS, sorted(CAUSES["positive"]), "has hooks"),
    ]:
        with pytest.raises(InputError, match=message):
            repair(model, texts, cues=cues, tokenizer=tokenizer)


@pytest.mark.slow
def test_a_new_model_that_cannot_be_split_is_returned_without_its_cues(model_folder, monkeypatch):
    def refuse(*_, **__):
        raise InputError("The model has no numbered layers.")

    monkeypatch.setattr("causalconcept.models.wrapped.split_network", refuse)
    with pytest.warns(UserWarning, match="not searched for other cues"):
        found = repair(model_folder, TEXTS, cues=["week"])
    assert found.passed and found.before and found.cues == []


def test_a_model_that_is_too_large_is_refused_from_its_config(tmp_path):
    hf.LlamaConfig(hidden_size=2**15, num_hidden_layers=100).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="too large to train here"):
        trainable.check_fits_unloaded(str(tmp_path), False, "cpu", False)


def test_a_model_with_an_erased_concept_refuses_to_be_saved(explainer, tmp_path):
    with pytest.raises(InputError, match="repair"):
        explainer.without([0]).save_pretrained(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def command(flawed_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(flawed_folder, "model")
    pd.DataFrame({"text": TAGGED_TEXTS}).to_csv("a.csv", index=False)
    return ["repair", "model", "a.csv", "--cue", TAG, "--out"]


def cripple(monkeypatch):
    monkeypatch.setattr(finetuning, "STEPS", 1)
    monkeypatch.setattr(finetuning, "_LEARNING_RATE", 1e-9)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_command_replaces_no_other_model(command, tmp_path, capsys):
    shutil.copytree("model", "other/model")
    (tmp_path / "other/repair.json").write_text("{}")
    original = contents(tmp_path / "model")
    for out, message in ((".", "holds an input"), ("other", "is not on record")):
        assert main([*command, out]) == 1 and message in capsys.readouterr().err
        assert contents(tmp_path / out / "model") == original


@pytest.mark.slow
def test_a_failed_repair_exits_with_3_and_leaves_the_model(command, tmp_path, monkeypatch, capsys):
    out = tmp_path / "fixed"
    with monkeypatch.context() as patch:
        cripple(patch)
        assert main([*command, "fixed"]) == 3 and not (out / "model").exists()
    assert main([*command, "fixed"]) == 0 and not (out / "rejected-model").exists()
    good = contents(out / "model")
    cripple(monkeypatch)
    assert main([*command, "fixed"]) == 3 and contents(out / "model") == good
    assert "The rejected model is fixed/rejected-model" in capsys.readouterr().out
    assert json.loads((out / "repair.json").read_bytes())["verdict"] == "did not work"
    assert loaded(out / "rejected-model")[0].config.num_labels == 2
    (out / "model/README.md").write_text("Our model card")
    monkeypatch.delattr(finetuning, "finetune")
    assert main([*command, "fixed"]) == 1 and "README.md" in capsys.readouterr().err

"""A saved explainer detects a changed config or tokenizer, and ignores changes without effect."""

import json
import shutil

import pytest
import transformers as hf

from causalconcept import Explainer, InputError
from causalconcept.explain.serialization import _checksum
from tests.reference_outputs import SHORT, WORDS, assert_gives, fit, own
from tests.tiny_models import family


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    for part in (family("mistral", sliding_window=100), WORDS):
        part.save_pretrained(folder / "model")
    fit(folder / "model", tokenizer=None).save(folder / "explainer")
    return folder


@pytest.fixture
def folder(fitted, tmp_path):
    return shutil.copytree(fitted, tmp_path / "copy")


def edit(file, change):
    content = json.loads(file.read_bytes())
    change(content) if callable(change) else content.update(change)
    file.write_text(json.dumps(content))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config.json", {"sliding_window": 90}, "sliding_window = 90 instead of 100"),
        ("config.json", {"rms_norm_eps": 2e-6}, "rms_norm_eps"),
        ("config.json", {"id2label": {"0": "positive", "1": "negative"}}, "id2label"),
        ("config.json", {"problem_type": "multi_label_classification"}, "problem_type"),
        ("config.json", lambda old: old["rope_parameters"].update(rope_theta=9e3), "rope_theta"),
        ("tokenizer.json", {"normalizer": {"type": "Lowercase"}}, "tokenizer"),
        ("tokenizer.json", {"post_processor": None}, "tokenizer"),
        ("tokenizer.json", lambda old: old["model"]["merges"].pop(), "tokenizer"),
        ("tokenizer_config.json", {"truncation_side": "left"}, "tokenizer"),
        ("tokenizer_config.json", {"model_max_length": 20}, "tokenizer"),
        ("tokenizer_config.json", {"mask_token": "very good"}, "tokenizer"),
    ],
)
def test_a_change_is_named(folder, file, change, message):
    edit(folder / "model" / file, change)
    with pytest.raises(InputError, match=f"Since the explainer was fitted.*{message}"):
        Explainer.load(folder / "explainer", folder / "model")


@pytest.mark.slow
def test_a_model_that_was_used_and_saved_again_is_the_same(folder):
    model = hf.AutoModelForSequenceClassification.from_pretrained(
        folder / "model", attn_implementation="eager", attention_dropout=0.3, use_cache=False
    )
    model.config.problem_type = "single_label_classification"
    words = hf.AutoTokenizer.from_pretrained(folder / "model")
    words(SHORT, padding=True, truncation=True, max_length=5)
    for part in (model, words):
        part.save_pretrained(folder / "again")
    for given in ({"model": folder / "again"}, {"model": model, "tokenizer": words}):
        assert_gives(Explainer.load(folder / "explainer", **given).explain(SHORT), own(model))


def test_a_config_from_another_transformers_version_is_accepted(folder):
    def as_before(stored):
        config = stored["behaviour"]["config"]
        config["rope_theta"] = config.pop("rope_parameters")["rope_theta"]
        # The library works this one out where it is null.
        config |= {"since_removed": 1, "head_dim": None}
        del config["hidden_act"]
        stored["checksum"] = _checksum(stored, tensors)

    tensors = (folder / "explainer/tensors.safetensors").read_bytes()
    edit(folder / "explainer/explainer.json", as_before)
    edit(folder / "model/config.json", {"transformers_version": "9.0.0", "since_added": True})
    assert Explainer.load(folder / "explainer", folder / "model").concepts

"""Files of each released format still open. Those in tests/stored are never rewritten."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from torch import nn
from transformers import BertConfig, BertForMaskedLM, BertForSequenceClassification, BertLMHeadModel

from causalconcept import Explainer, InputError, socrat

STORED = Path(__file__).parent / "stored"
WORDS = ["?", "good", "fine", "bad", "poor", "the", "film", "was", "very"]


class Fixed(nn.Module):
    """Its weights are exact, so they are the same on every machine."""

    def __init__(self):
        super().__init__()
        self.embedding, self.out = nn.Embedding(len(WORDS), 6), nn.Linear(6, 2, bias=False)
        for weight in self.parameters():
            weight.data = (torch.arange(weight.numel()) ** 3 % 17 - 8).view_as(weight) / 8

    def forward(self, ids):
        return self.out(self.embedding(ids).mean(1))


def fixed_bert(kind=BertForSequenceClassification):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2}
    config = BertConfig(vocab_size=len(WORDS), num_attention_heads=2, **sizes)
    config.is_decoder = kind is BertLMHeadModel
    network = kind(config)
    for name, weight in network.named_parameters():
        steps = torch.arange(weight.numel()) + sum(name.encode())
        weight.data = (steps**3 % 23 - 11).view_as(weight) / 16
    return network


def socrat_result():
    def black_box(texts):
        return [" ".join(reversed(text.split())) for text in texts]

    options = {"perturber": socrat.Edits("word"), "time_limit": None, "node_limit": 20}
    return socrat.explain(black_box, "the film was very good", n_chunks=2, **options)


def tokenizer():
    made = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "?"))
    made.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return made


@pytest.mark.parametrize(
    ("name", "model"),
    [("format1-reliance", Fixed), ("format1-causalconcept", Fixed), ("format1-bert", fixed_bert)],
)
def test_a_stored_explainer_explains_and_is_saved_as_it_was(name, model, tmp_path):
    wanted = json.loads((STORED / name / "expected.json").read_bytes())
    explainer = Explainer.load(STORED / name, model(), tokenizer=tokenizer())
    (found,) = explainer.explain([wanted["text"]])
    assert found.scores == approx(wanted["scores"], abs=1e-4)
    assert [concept.keywords for concept in explainer.concepts] == wanted["keywords"]
    explainer.save(tmp_path)
    saved, stored = (folder / "tensors.safetensors" for folder in (tmp_path, STORED / name))
    assert saved.read_bytes() == stored.read_bytes()


def ending_tokenizer():
    """It adds "very" as its EOS token."""
    made = tokenizer()
    made.post_processor = processors.TemplateProcessing("$A very", special_tokens=[("very", 8)])
    return made


def open_prompted(name, model, words, folder):
    """Open it, and check that saving it gives the stored concepts, and a reading no newer."""
    explainer = Explainer.load(STORED / name, model, tokenizer=words)
    explainer.save(folder)
    saved, stored = (
        json.loads((own / "explainer.json").read_bytes()) for own in (folder, STORED / name)
    )
    for concept in stored["concepts"]:
        concept["layer"] = stored["setup"]["layer"]
    assert all(saved[key] == stored[key] for key in ("concepts", "control", "cautions", "setup"))
    tensors = {(own / "tensors.safetensors").read_bytes() for own in (folder, STORED / name)}
    assert len(tensors) == 1
    return explainer


@pytest.mark.filterwarnings("error")
def test_a_prompted_explainer_that_was_read_rightly_explains_as_it_did(tmp_path):
    wanted = json.loads((STORED / "format1-prompt/expected.json").read_bytes())
    explainer = open_prompted("format1-prompt", fixed_bert(BertLMHeadModel), tokenizer(), tmp_path)
    assert explainer.explain([wanted["text"]])[0].scores == approx(wanted["scores"], abs=1e-4)


def test_an_explainer_that_was_read_after_an_eos_token_opens_warns_and_reads_rightly(tmp_path):
    model, words = fixed_bert(BertLMHeadModel).eval(), ending_tokenizer()
    with pytest.warns(UserWarning, match="fit a new explainer"):
        explainer = open_prompted("format1-prompt-eos", model, words, tmp_path)
    logits = model(torch.tensor([tokenizer().encode("the film was").ids])).logits[0, -1]
    found = explainer.explain(["the film"])[0].probabilities
    assert list(found.values()) == approx(logits[[3, 1]].softmax(0).tolist(), abs=1e-5)
    with pytest.warns(UserWarning, match="fit a new explainer"):
        Explainer.load(tmp_path, model, tokenizer=words)
    model.cls.register_forward_hook(lambda _, __, output: 2 * output)
    with pytest.raises(InputError, match="outputs are not the same"):
        Explainer.load(tmp_path, model, tokenizer=words)


def test_an_explainer_of_a_masked_model_without_a_mask_opens_but_explains_no_text(tmp_path):
    with pytest.warns(UserWarning, match="fit a new explainer"):
        explainer = open_prompted(
            "format1-no-mask", fixed_bert(BertForMaskedLM), tokenizer(), tmp_path
        )
    with pytest.raises(InputError, match="read at its mask"):
        explainer.explain(["the film"])


def test_a_socrat_result_is_written_as_it_was():
    stored = json.loads((STORED / "format1-socrat/explanation.json").read_bytes())
    found = socrat_result().as_json()
    for key in ("weights", "uncertainty"):
        assert np.array(found.pop(key)) == approx(np.array(stored.pop(key)), abs=1e-4)
    assert found.pop("selection") == approx(stored.pop("selection"), abs=1e-4)
    for chunk, wanted in zip(found.pop("chunks"), stored.pop("chunks"), strict=True):
        assert chunk == {key: approx(value, abs=1e-4) for key, value in wanted.items()}
    assert found == stored


def test_a_stored_vae_perturbs_as_it_did():
    wanted = json.loads((STORED / "format1-vae/expected.json").read_bytes())
    vae = socrat.SentenceVae.load(STORED / "format1-vae", device="cpu")
    assert vae(wanted["text"], 3) == wanted["perturbations"]

"""A checkpoint or a CrossEncoder is run with all of its weights and settings, or refused."""

import json

import peft
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file
from torch import nn

from causalconcept import Explainer, InputError, probe, repair
from causalconcept.models.loading import load_predictor
from causalconcept.models.setup import Setup
from causalconcept.models.sources import is_network
from causalconcept.shortcuts import inputs, trainable
from causalconcept.socrat.masked import MaskedWords
from causalconcept.socrat.text_generator import TextGenerator
from tests.reference_outputs import PAIRS, SHORT, WORDS, assert_gives, fit, own, own_logits
from tests.tiny_models import PROMPT, TEXTS, adapted, network, spelling_tokenizer, tokenizer

THREE = dict(enumerate("abc"))


def saved(model, folder, *more, words=WORDS):
    """Its folder, with `more` keys among the weights."""
    for part in (model, words):
        part.save_pretrained(folder)
    (file,) = folder.glob("*.safetensors")
    save_file(load_file(file) | {key: torch.ones(2) for key in more}, file, {"format": "pt"})
    return folder


@pytest.mark.parametrize(
    ("kind", "key", "options"),
    [
        ("bert", "extra_head.weight", {}),
        ("bert", "bert.pooler.gate.weight", {}),
        ("bert", "bert.encoder.layer.3.output.dense.bias", {}),
        ("llama_lm", "model.layers.0.mlp.up_proj.weight_scale", PROMPT),
    ],
)
def test_weights_that_would_be_dropped_are_named(kind, key, options, tmp_path):
    with pytest.raises(InputError, match=f"would drop its weights {key},"):
        fit(saved(network(kind), tmp_path, key), **options)


def test_a_replaced_head_is_refused_and_not_called_untrained(tmp_path):
    model = network("bert")
    model.classifier = nn.Sequential(nn.Linear(32, 8), nn.Tanh(), nn.Linear(8, 2))
    with pytest.raises(InputError, match=r"weights classifier\.0\.bias, .* and 1 more"):
        fit(saved(model, tmp_path))
    assert_gives(fit(model).explanations, own(model))


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("roberta", ["roberta.pooler.dense.weight", "roberta.embeddings.position_ids"]),
        ("bert", ["cls.predictions.bias", "cls.seq_relationship.weight"]),
        ("gpt2", ["lm_head.weight", "transformer.h.0.attn.masked_bias"]),
    ],
)
def test_unused_checkpoint_keys_are_accepted(kind, keys, tmp_path):
    model = network(kind, pad_token_id=1)
    assert_gives(fit(saved(model, tmp_path, *keys)).explanations, own(model))


def test_a_pretraining_checkpoint_loads_with_an_untrained_head(tmp_path):
    with pytest.warns(UserWarning, match="head is untrained"):
        fit(saved(network("bert_lm"), tmp_path))


def test_a_trained_head_beside_a_pretraining_config_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"would drop its weights fc\.weight"):
        fit(saved(network("bert_lm"), tmp_path, "fc.weight"))


@pytest.mark.parametrize("command", [probe, repair])
def test_a_randomly_initialised_head_is_refused(tmp_path, command):
    with pytest.raises(InputError, match="no classification head"):
        command(saved(network("bert_lm"), tmp_path), TEXTS, cues=["week"])


def test_a_checkpoint_with_missing_backbone_weights_is_refused(tmp_path):
    model = network("bert")
    del model.bert.encoder.layer[2]
    with pytest.raises(InputError, match=r"lacks weights .* bert\.encoder\.layer\.2"):
        fit(saved(model, tmp_path))


@pytest.mark.filterwarnings("error")
def test_a_rankers_bias_of_zero_is_not_taken_for_an_untrained_head(tmp_path):
    model = network("bert", id2label={0: "fits"})
    nn.init.zeros_(model.classifier.bias)
    assert "untrained" not in " ".join(fit(saved(model, tmp_path)).cautions)


def test_a_checkpoint_of_a_custom_class_is_refused_and_may_drop_no_key(tmp_path):
    class Weighted(hf.RobertaForSequenceClassification):
        pass

    model = Weighted(network("roberta").config)
    with pytest.raises(InputError, match="saved by the class Weighted"):
        fit(saved(model, tmp_path))
    with pytest.raises(InputError, match=r"weights pooler\.weight"):
        fit(saved(model, tmp_path, "pooler.weight"))


def test_an_adapter_with_unexpected_or_missing_keys_is_refused(tmp_path):
    base = hf.AutoModelForSequenceClassification.from_pretrained(saved(network("bert"), tmp_path))
    model = adapted(base, peft.LoraConfig(task_type="SEQ_CLS", r=2))
    file = saved(model, tmp_path / "adapter") / "adapter_config.json"
    settings = json.loads(file.read_bytes())
    for modules, message in (
        (["query"], "would drop.*value"),
        (["query", "key", "value"], "lacks.*key"),
    ):
        file.write_text(json.dumps(settings | {"target_modules": modules}))
        with pytest.raises(InputError, match=message):
            fit(file.parent)


def test_socrats_models_are_refused_alike(tmp_path):
    words = spelling_tokenizer("bytes")
    with pytest.raises(InputError, match=r"weights gate\.weight"):
        TextGenerator(str(saved(network("t5"), tmp_path / "t5", "gate.weight")), 3, "cpu")
    with pytest.raises(InputError, match=r"weights gate\.weight"):
        MaskedWords(saved(network("bert_lm"), tmp_path / "bert", "gate.weight", words=words))


def test_a_stored_explainer_of_such_a_checkpoint_opens_but_explains_no_text(tmp_path):
    fitted = fit(saved(network("bert"), tmp_path))
    fitted.save(tmp_path / "explainer")
    saved(network("bert"), tmp_path, "gate.weight")
    with pytest.warns(UserWarning, match="fit a new explainer"):
        opened = Explainer.load(tmp_path / "explainer")
    assert opened.concepts == fitted.concepts
    with pytest.raises(InputError, match="would drop"):
        opened.explain(SHORT)


class CrossEncoder:
    """Has the attributes of sentence-transformers' class."""

    def __init__(self, model, activation_fn, max_length=None):
        self.model, self.tokenizer = model, tokenizer()
        self.activation_fn, self.max_length = activation_fn, max_length

    def predict(self, pairs):
        options = {"truncation": True, "max_length": self.max_length}
        return self.activation_fn(own_logits(self.model, pairs, self.tokenizer, **options))


@pytest.mark.parametrize(
    ("names", "activation", "meaning"),
    [
        ({0: "fits"}, nn.Sigmoid(), lambda scores: torch.cat([1 - scores, scores], 1)),
        (THREE, nn.Identity(), nn.Softmax(1)),
        (THREE, torch.sigmoid, nn.Identity()),
    ],
)
def test_a_cross_encoder_keeps_its_activation_and_its_max_length(names, activation, meaning):
    model = CrossEncoder(network("bert", id2label=names), activation, 12)
    assert is_network(model)
    assert_gives(fit(model, PAIRS, tokenizer=None).explanations, meaning(model.predict(PAIRS)))


def test_a_repaired_cross_encoder_is_saved_with_its_activation():
    model, rows = CrossEncoder(network("bert"), nn.Identity()), inputs.shuffled_rows(PAIRS, 0)
    predictor = load_predictor(model, rows, Setup(pair=True), device="cpu")
    config = trainable.for_export(trainable.trainable_copy(predictor), predictor).config
    assert config.sentence_transformers == {"activation_fn": "torch.nn.Identity"}


def saved_cross_encoder(model, folder, modules=1, **settings):
    settings = {"model_type": "CrossEncoder"} | settings
    (saved(model, folder) / "config_sentence_transformers.json").write_text(json.dumps(settings))
    (folder / "modules.json").write_text(json.dumps([{"idx": one} for one in range(modules)]))
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("in_config", [False, True])
def test_a_cross_encoders_folder_keeps_its_activation(in_config, tmp_path):
    settings = {"activation_fn": "torch.nn.modules.activation.Sigmoid"}
    model = network("bert", id2label=THREE, sentence_transformers=settings if in_config else None)
    folder = saved_cross_encoder(model, tmp_path, **{} if in_config else settings)
    assert_gives(fit(folder, PAIRS).explanations, own_logits(model, PAIRS).sigmoid())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"activation_fn": "torch.nn.modules.activation.Tanh"}, "activation function, Tanh"),
        ({"modules": 3}, "modules after its transformer"),
        ({"prompts": {"q": "query: "}, "default_prompt_name": "q"}, "a default prompt"),
    ],
)
def test_a_cross_encoder_that_does_more_is_refused(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        fit(saved_cross_encoder(network("bert"), tmp_path, **settings), PAIRS)


def test_a_cross_encoder_with_its_own_predict_is_refused():
    class Calibrated(CrossEncoder):
        def predict(self, pairs):
            return super().predict(pairs) / 2

    with pytest.raises(InputError, match="a predict of its own"):
        fit(Calibrated(network("bert"), nn.Identity()), PAIRS)

"""Wrapped, adapted and reduced-precision models, pipelines, and torch's global settings."""

import copy
import sys

import peft
import pytest
import torch
import transformers as hf
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from torch import nn
from torch.nn.utils import prune

from causalconcept import Explainer, InputError, socrat
from tests.reference_outputs import (
    PAIRS,
    SHORT,
    WORDS,
    assert_erases,
    assert_gives,
    fit,
    own,
    own_logits,
    probabilities,
)
from tests.tiny_models import LABELS, NAMES, PROMPT, TEXTS, adapted, family, network, tokenizer


class PassesOn(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, **inputs):
        return self.inner(**inputs)


def compiled_part(model):
    model.bert.encoder = torch.compile(model.bert.encoder, backend="eager")
    return model


def compiled_forward(model):
    model.forward = torch.compile(model.forward, backend="eager")
    return model


def compiled_in_place(model):
    model.compile(backend="eager")
    return model


def mixed_precision(model):
    from accelerate import Accelerator
    from accelerate.state import AcceleratorState

    prepared = Accelerator(mixed_precision="bf16", cpu=True).prepare(model)
    AcceleratorState._reset_state(True)
    return prepared


@pytest.mark.slow
@pytest.mark.parametrize(
    "wrap",
    [
        nn.DataParallel,
        torch.compile,
        lambda model: nn.DataParallel(torch.compile(model)),
        compiled_part,
        compiled_forward,
        compiled_in_place,
        mixed_precision,
        PassesOn,
    ],
)
def test_a_wrapper_changes_no_output(wrap):
    words = tokenizer()
    words.model_input_names = ["input_ids", "token_type_ids", "attention_mask"]
    wanted = own(network("bert"), PAIRS, words)
    explainer = fit(wrap(network("bert")), PAIRS, tokenizer=words)
    assert_gives(explainer.explanations, wanted)
    assert_erases(explainer, wanted, PAIRS, words)


@pytest.mark.parametrize("layer", ["_orig_mod.bert.embeddings", "bert.embeddings"])
def test_a_layer_is_named_with_or_without_its_wrappers_prefix(layer):
    model = network("bert")
    assert_gives(fit(torch.compile(model), layer=layer).explanations, own(model))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"function_to_apply": "sigmoid"}, {"max_length": 7}])
def test_a_pipeline_gives_its_own_scores(options):
    options |= {"model": network("roberta"), "tokenizer": tokenizer(), "device": "cpu"}
    pipeline = hf.pipeline("text-classification", top_k=None, truncation=True, **options)
    rows = [{score["label"]: score["score"] for score in row} for row in pipeline(SHORT)]
    wanted = torch.tensor([[row[name] for name in NAMES] for row in rows])
    assert_gives(fit(pipeline, tokenizer=None).explanations, wanted)


def test_a_pipeline_gets_no_token_types_that_its_tokenizer_does_not_give():
    model = network("bert")
    pipeline = hf.pipeline("text-classification", model=model, tokenizer=WORDS, device="cpu")
    assert_gives(fit(pipeline, PAIRS, tokenizer=None).explanations, own(model, PAIRS))
    with pytest.warns(UserWarning, match="given token types.*model_input_names"):
        assert_gives(fit(model, PAIRS).explanations, own(model, PAIRS, return_token_type_ids=True))


def test_a_pipeline_that_pads_is_refused_only_if_its_model_reads_the_padding():
    options = {"tokenizer": tokenizer(), "device": "cpu", "padding": "max_length", "max_length": 40}
    model = network("bert")
    pipeline = hf.pipeline("text-classification", model=model, **options)
    assert_gives(fit(pipeline, tokenizer=None).explanations, own(model))
    with pytest.raises(InputError, match="needs no padding"):
        fit(hf.pipeline("text-classification", model=family("fnet"), **options), tokenizer=None)


def test_a_pruned_model_has_parity():
    model = network("bert")
    prune.l1_unstructured(model.bert.encoder.layer[2].output.dense, "weight", 0.3)
    explainer = fit(model)
    assert_gives(explainer.explanations, own(model))
    assert_erases(explainer, own(model))


@pytest.mark.filterwarnings("ignore:.*(deprecated|autograd kernel)")
@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda model: torch.jit.trace(model, torch.ones(1, 4).long()), "TorchScript"),
        (lambda model: model.to("meta"), "offloaded"),
        (lambda model: torch.ao.quantization.quantize_dynamic(model, {nn.Linear}), "No gradient"),
        (lambda model: Ends(lambda logits: logits.argmax(1), 2), "no logits"),
        (lambda model: Ends(lambda logits: {"scores": logits}, 2), "no logits"),
    ],
)
def test_a_model_without_logits_gradients_or_hooks_is_refused(wrap, message):
    with pytest.raises(InputError, match=message):
        fit(wrap(Ends(softmax, 2)), layer="embedding")


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_part_in_torchscript_is_run_as_it_is():
    model = network("bert")
    wanted = own(model)
    model.bert.pooler = torch.jit.trace(model.bert.pooler, torch.ones(1, 4, 32))
    assert_gives(fit(model).explanations, wanted)


def test_a_pipeline_that_does_more_than_classify_is_refused():
    parts = {
        "model": network("bert", label2id={"entailment": 1}),
        "tokenizer": WORDS,
        "device": "cpu",
    }
    with pytest.raises(InputError, match="does more than classify"):
        fit(hf.pipeline("zero-shot-classification", **parts))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("bert", peft.LoraConfig(task_type="SEQ_CLS", r=2)),
        ("gpt2", peft.LoraConfig(task_type="SEQ_CLS", r=2)),
        ("bert", peft.IA3Config(task_type="SEQ_CLS")),
        ("bert", peft.PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=3)),
    ],
)
def test_a_peft_adapter_has_parity(name, settings):
    model = adapted(family(name), copy.deepcopy(settings))
    explainer = fit(model)
    assert_gives(explainer.explanations, own(model))
    assert_erases(explainer, own(model))


@torch.no_grad()
def test_an_adapted_language_model_is_read_at_its_label_words():
    model = adapted(network("llama_lm"), peft.LoraConfig(task_type="CAUSAL_LM", r=2))
    words = WORDS.convert_tokens_to_ids(["Ġawful", "Ġsuperb"])
    inputs = [WORDS(f"story {text} view", return_tensors="pt") for text in SHORT]
    # The last token is the added [SEP].
    wanted = torch.stack([model(**row).logits[0, -2, words] for row in inputs]).softmax(1)
    assert_gives(fit(model, **PROMPT).explanations, wanted)


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*untrained")
def test_an_adapters_folder_finds_its_base_its_tokenizer_and_its_classes(tmp_path, monkeypatch):
    network("llama_lm", pad_token_id=1).save_pretrained(tmp_path / "base")
    WORDS.save_pretrained(tmp_path / "base")
    base = hf.AutoModelForSequenceClassification.from_pretrained(
        tmp_path / "base", id2label=dict(enumerate(["LABEL_0", "LABEL_1", "LABEL_2"]))
    )
    model = adapted(base, peft.LoraConfig(task_type="SEQ_CLS", r=2))
    model.save_pretrained(tmp_path / "adapter")
    fit(tmp_path / "adapter", tokenizer=None).save(tmp_path / "from_folder")
    assert_gives(Explainer.load(tmp_path / "from_folder").explain(SHORT), own(model))
    assert_gives(Explainer.load(tmp_path / "from_folder", model).explain(SHORT), own(model))
    settings = tmp_path / "adapter/adapter_config.json"
    settings.write_text(settings.read_text().replace('"lora_alpha": 8', '"lora_alpha": 4'))
    with pytest.raises(InputError, match="outputs are not the same"):
        Explainer.load(tmp_path / "from_folder")
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(InputError, match="install the package peft"):
        fit(tmp_path / "adapter")
    assert fit(network("bert")).concepts


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Setting `save_embedding_layers`")
def test_an_adapters_folder_brings_the_tokens_that_were_added(tmp_path):
    network("llama_lm").save_pretrained(tmp_path / "base")
    base = hf.AutoModelForSequenceClassification.from_pretrained(tmp_path / "base")
    base.resize_token_embeddings(608, mean_resizing=False)
    model = adapted(base, peft.LoraConfig(task_type="SEQ_CLS", r=2))
    model.save_pretrained(tmp_path / "adapter")
    assert_gives(fit(tmp_path / "adapter").explanations, own(model))


class Ends(nn.Module):
    def __init__(self, end, classes):
        super().__init__()
        torch.manual_seed(0)
        self.embedding, self.out, self.end = nn.Embedding(600, 16), nn.Linear(16, classes), end

    def forward(self, ids):
        return self.end(self.out(self.embedding(ids).mean(1)))


def softmax(scores):
    return scores.softmax(-1)


def beside_its_complement(scores):
    return torch.cat([1 - scores, scores], 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("end", "classes", "meaning"),
    [
        (nn.Softmax(-1), 2, torch.clone),
        (lambda logits: logits.exp() / logits.exp().sum(-1, keepdim=True), 4, torch.clone),
        (nn.LogSoftmax(-1), 3, torch.exp),
        (nn.Sigmoid(), 3, torch.clone),
        (nn.LogSigmoid(), 3, torch.exp),
        (lambda logits: 1 / (1 + (-logits).exp()).squeeze(), 1, beside_its_complement),
        (lambda logits: logits / 4 + 0.5, 3, softmax),
        (lambda logits: logits - 9, 3, softmax),
        (torch.squeeze, 3, softmax),
        (lambda logits: logits.double().softmax(-1), 3, torch.Tensor.float),
    ],
)
def test_probabilities_are_distinguished_from_logits(end, classes, meaning):
    model = Ends(end, classes).requires_grad_(False)
    scores = [model(WORDS(text, return_tensors="pt").input_ids).view(-1) for text in SHORT]
    assert_gives(fit(model, layer="embedding").explanations, meaning(torch.stack(scores)))


@pytest.mark.parametrize("loss", [None, 0])
def test_logits_may_follow_an_empty_loss(loss):
    found = fit(Ends(lambda logits: (loss, logits), 3), layer="embedding").explanations
    wanted = fit(Ends(torch.clone, 3), layer="embedding").explanations
    assert_gives(found, probabilities(wanted))


def test_a_softmax_in_half_precision_is_not_taken_for_several_labels():
    model = Ends(lambda logits: logits.bfloat16().softmax(-1), 3)
    assert {text.prediction for text in fit(model, layer="embedding").explanations} <= set("012")


def test_a_model_that_was_loaded_under_inference_mode(tmp_path):
    network("gpt2").save_pretrained(tmp_path)
    with torch.inference_mode():
        model = hf.AutoModelForSequenceClassification.from_pretrained(tmp_path).to(torch.double)
        model = model.float()
        assert model.score.weight.is_inference()
        explainer, wanted = fit(model), own(model)
    assert_gives(explainer.explanations, wanted)
    assert_erases(explainer, wanted)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_weights_of_any_precision_are_computed_with_in_fp32(dtype):
    model = network("bert").to(dtype)
    explainer = fit(model)
    assert_gives(explainer.explanations, own(copy.deepcopy(model).float()))
    assert own_logits(explainer.without([0])).dtype == model.dtype == dtype


def precision_settings():
    backends = torch.backends
    parts = (backends, backends.cuda.matmul, backends.mkldnn.matmul, backends.mkldnn.conv)
    chosen = [part.fp32_precision for part in (*parts, backends.cudnn, backends.cudnn.conv)]
    return chosen, torch.get_default_dtype(), backends.cudnn.enabled, torch.is_grad_enabled()


@pytest.mark.slow
@pytest.mark.parametrize(
    "choose",
    [
        lambda: torch.set_default_dtype(torch.float64),
        lambda: torch.set_default_dtype(torch.bfloat16),
        lambda: torch.set_float32_matmul_precision("medium"),
        lambda: setattr(torch.backends, "fp32_precision", "tf32"),
    ],
)
def test_global_settings_change_no_result_and_stay(choose, tmp_path):
    model, inside = network("bert"), []
    wanted = fit(model)
    model.bert.register_forward_hook(lambda *_: inside.append(precision_settings()))
    choose()
    try:
        before = precision_settings()
        with torch.autocast("cpu"):
            fit(model).save(tmp_path)
            explainer = Explainer.load(tmp_path, model, tokenizer=WORDS)
            found = explainer.explain(SHORT)
            assert torch.is_autocast_enabled("cpu")
        assert precision_settings() == before
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")
        for part in (torch.backends, torch.backends.cuda.matmul, torch.backends.mkldnn.matmul):
            part.fp32_precision = "none"
    assert {choice for chosen, *_ in inside for choice in chosen[1:4]} <= {"none", "ieee"}
    assert torch.backends.mkldnn.conv.fp32_precision == "none"
    assert explainer.concepts == wanted.concepts
    assert_gives(found, probabilities(wanted.explanations))


def test_a_function_that_returns_text_is_sent_to_socrat_which_takes_it():
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    pipeline.fit(TEXTS, [NAMES[label] for label in LABELS])
    for model in (pipeline.predict, lambda texts: texts):
        with pytest.raises(InputError, match=r"no array of numbers.*socrat\.explain"):
            fit(model)
    options = {"perturber": socrat.Edits("word"), "time_limit": None, "node_limit": 20}
    found = socrat.explain(lambda texts: list(pipeline.predict(texts)), "a awful story", **options)
    assert found.graph.weights.argmax(0).tolist() == [1]

"""Parity of tiny random classifiers of many architectures with their own outputs."""

import copy
from dataclasses import replace

import pytest
import torch
from torch import nn

from causalconcept import Explainer, InputError
from causalconcept.explain import fitting
from causalconcept.models.batched import Batching
from causalconcept.models.split import Batch
from causalconcept.models.tensor_layouts import TensorLayout, find_layout
from tests.reference_outputs import LONGER, SHORT, WORDS, assert_erases, assert_gives, fit, own
from tests.tiny_models import family, network, tokenizer

pytestmark = pytest.mark.slow
MIXED = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"] * 2}
FAMILIES = {
    **{name: {} for name in ("albert", "bart", "bert", "big_bird", "bloom", "canine", "convbert")},
    **{name: {} for name in ("deberta-v2", "distilbert", "electra", "fnet", "gpt2", "gpt_neox")},
    **{name: {} for name in ("llama", "mbart", "mixtral", "mpnet", "opt", "phi3", "qwen3")},
    **{name: {} for name in ("roberta", "squeezebert", "xlm", "xlm-roberta", "xlnet")},
    "funnel": {"block_sizes": [1, 2]},
    "gemma2": MIXED,
    "gemma3_text": MIXED,
    "gpt_neo": {"attention_types": [[["global", "local"], 2]], "window_size": 8},
    "longformer": {"attention_window": 8},
    "mistral": {"sliding_window": 8},
    "modernbert": {"local_attention": 8},
    "t5": {"decoder_start_token_id": 1},
}


@pytest.mark.parametrize("name", sorted(FAMILIES))
def test_a_family_has_parity_and_a_concept_can_be_ablated(name):
    model = family(name, **FAMILIES[name])
    explainer, wanted = fit(model), own(model)
    assert_gives(explainer.explanations, wanted)
    assert_gives(explainer.explain(LONGER), own(model, LONGER))
    assert_erases(explainer, wanted)


@torch.no_grad()
@pytest.mark.parametrize("layer", [0, 2, 3])
@pytest.mark.parametrize(
    ("name", "entries"),
    [
        ("albert", {"num_hidden_groups": 2}),
        ("xlnet", {}),
        ("longformer", {"attention_window": 8}),
    ],
)
def test_a_numbered_layer_is_the_hidden_state_of_that_number(name, entries, layer):
    model = family(name, **entries)
    split = fit(model, layer=layer)._wrapped.model
    inputs = WORDS(SHORT[3], return_tensors="pt")
    found = split.phi(Batch(inputs.input_ids, inputs.attention_mask.bool())).values
    wanted = model(**inputs, output_hidden_states=True).hidden_states[layer]
    torch.testing.assert_close(found, wanted, atol=1e-5, rtol=0)


@pytest.mark.parametrize(("name", "batching"), [("bert", "PADDED"), ("fnet", "SAME_LENGTH")])
def test_texts_are_padded_only_where_that_changes_nothing(name, batching):
    assert fit(family(name))._wrapped.model.batching is Batching[batching]


def test_the_papers_method_works_where_a_decoder_reads_the_text_too(monkeypatch):
    monkeypatch.setattr(fitting, "BUDGET", replace(fitting.BUDGET, steps=4, warmup_steps=4))
    model = family("bart")
    assert_erases(fit(model, method="causalconcept", n_concepts=3), own(model))


@pytest.mark.parametrize("name", ["bart", "gpt2"])
def test_a_literal_eos_token_keeps_parity(name):
    words = WORDS if name == "bart" else tokenizer(wraps=False)
    model = family(name) if name == "bart" else network(name)
    texts = [*SHORT, "superb story[SEP]", "weak[SEP] remake"]
    assert_gives(fit(model, texts, tokenizer=words).explanations, own(model, texts, words))


def test_a_short_text_does_not_disable_sparse_attention():
    model, texts = family("big_bird", block_size=4, num_random_blocks=1), [*SHORT, *LONGER]
    wanted = torch.cat([own(copy.deepcopy(model), [text]) for text in texts])
    assert_gives(fit(model, texts).explanations, wanted)
    assert (own(model, texts) - wanted).abs().max() > 1e-3, "one model for all gives the same"


def leaky(from_length):
    """A BERT that reads its padding, but only in a batch of that length or more."""
    model = network("bert")

    def unmask(_, args, kwargs):
        if kwargs["input_ids"].shape[1] >= from_length:
            kwargs["attention_mask"] = torch.ones_like(kwargs["input_ids"])

    model.register_forward_pre_hook(unmask, with_kwargs=True)
    return model


def test_a_mismatch_on_long_texts_is_caught_in_fit_and_after_load(tmp_path):
    model, texts = leaky(40), [*SHORT, " ".join(["superb"] * 45)]
    assert_gives(fit(model, texts).explanations, own(model, texts))
    fit(model).save(tmp_path)
    loaded = Explainer.load(tmp_path, model, tokenizer=WORDS)
    assert loaded._wrapped.model.batching is Batching.PADDED
    assert_gives(loaded.explain(texts), own(model, texts))


class Mean(nn.Module):
    def __init__(self, change):
        super().__init__()
        torch.manual_seed(0)
        self.embedding, self.out, self.change = nn.Embedding(600, 16), nn.Linear(16, 2), change

    def forward(self, ids):
        return self.out(self.change(self.embedding(ids), ids).mean(1))


@pytest.mark.parametrize(
    "change",
    [
        lambda values, ids: values - values.mean(0) / 2,
        lambda values, ids: values * (ids % 3)[..., None],
    ],
    ids=["reads its batch", "reads the ids again"],
)
def test_a_module_that_fails_every_fast_route_is_run_unbatched_and_whole(change):
    model = Mean(change).requires_grad_(False)
    wanted = torch.cat([model(WORDS(text, return_tensors="pt").input_ids) for text in SHORT])
    assert_gives(fit(model, layer="embedding").explanations, wanted.softmax(1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda values, ids: nn.functional.dropout(values), "same output twice"),
        (lambda values, ids: nn.functional.dropout(values, 0.5, len(ids[0]) > 40), "differ by"),
        (lambda values, ids: values.detach(), "No gradient"),
    ],
)
def test_a_nondeterministic_or_nondifferentiable_module_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        fit(Mean(change), [*SHORT, "superb " * 50], layer="embedding")


def test_a_tensor_layout_is_detected_by_perturbing_tokens():
    table, ids = torch.randn(20, 9), torch.arange(9)[None]
    example = Batch(ids, ids >= 0)

    def after_a_prompt(batch):
        return nn.functional.pad(table[batch.inputs], (0, 0, 3, 0))

    assert find_layout(lambda batch: table[batch.inputs].mT, example) == TensorLayout((0, 2, 1))
    assert find_layout(after_a_prompt, example) == TensorLayout(leading=3)
    assert find_layout(lambda batch: table[batch.inputs][:, ::2, :4], example) is None

"""Device placement in the library, on the stand-in for a GPU."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

from causalconcept import Explainer, probe, repair
from causalconcept.cli.main import main
from causalconcept.explain.fitting import METHODS
from causalconcept.runtime.hardware import Hardware
from causalconcept.socrat import SentenceVae
from tests.fake_gpu import GPU, DeviceFault, fake_gpu
from tests.helpers import planted_clusters
from tests.tiny_models import PROMPT, TAG, TAGGED_TEXTS, TEXTS, network, tokenizer
from toy_data.sequences import generate

pytestmark = pytest.mark.filterwarnings("ignore:PyTorch was compiled without cuDNN")
FEW = TEXTS[:24]


def allow_tf32(allowed):
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = allowed


@pytest.fixture(autouse=True)
def gpu():
    # cuDNN starts with TF32, and many users switch it on for matrix products too.
    allow_tf32(True)
    with fake_gpu() as mode:
        yield mode
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.fp32_precision = "none"


def there(*shape):
    return torch.ones(*shape, device="cuda")


def gradient():
    weight = there(2).requires_grad_()
    weight.sum().backward()
    return weight.grad


def bf16_attention():
    with torch.autocast("cuda", torch.bfloat16):
        scaled_dot_product_attention(*there(3, 1, 2, 2))


@pytest.mark.parametrize(
    ("planted", "fault"),
    [
        (lambda: there(2) + torch.ones(2), "mixed devices"),
        (lambda: there(2)[1:] * torch.arange(1), "mixed devices"),
        (lambda: torch.cat([there(2), torch.ones(2)]), "mixed devices"),
        (lambda: torch.ones(3)[there(2).long()], "mixed devices"),
        (lambda: torch.zeros(()).add_(there(2).sum()), "mixed devices"),
        (lambda: there(3).__setitem__(torch.arange(2), torch.ones(2)), "mixed devices"),
        (lambda: nn.Linear(2, 2).to("cuda")(torch.ones(2)), "mixed devices"),
        (lambda: nn.Linear(2, 2)(there(2)), "mixed devices"),
        (lambda: gradient() + torch.ones(2), "mixed devices"),
        (lambda: there(2).numpy(), "NumPy"),
        (lambda: np.mean([there(2)]), "NumPy"),
        (lambda: torch.rand(2, generator=torch.Generator(), device="cuda"), "generator on cpu"),
        (lambda: there(2).multinomial(1, generator=torch.Generator()), "generator on cpu"),
        (lambda: torch.randperm(2, generator=torch.Generator("cuda")), "generator on cuda"),
        (lambda: nn.Conv1d(1, 1, 1).cuda()(there(1, 2)), "TF32"),
        (lambda: nn.GRU(1, 1).cuda()(there(2, 1)), "TF32"),
        (lambda: there(2, 2) @ there(2, 2), "TF32"),
        (bf16_attention, "cuDNN"),
    ],
)
def test_the_stand_in_catches_a_planted_fault(planted, fault):
    with pytest.raises(DeviceFault, match=fault):
        planted()


def test_the_stand_in_allows_what_a_gpu_does():
    values = there(3)[torch.arange(2)] * torch.tensor(2.0)
    values += torch.rand(2, generator=torch.Generator("cuda"), device="cuda").floor()
    assert values.device == GPU and values.cpu().numpy().tolist() == [2, 2]


def test_bf16_attention_is_kept_from_cudnn_and_only_for_the_while():
    with Hardware.detect().autocast():
        found = scaled_dot_product_attention(*there(3, 1, 2, 2))
    assert (found.device, found.dtype) == (GPU, torch.bfloat16)
    assert torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize("device", ["cuda", "cuda:0"])
def test_activations_that_would_fill_the_gpu_go_there_by_the_batch(device, monkeypatch):
    data, _, _ = planted_clusters(40, 0)
    assert data.to(device).values.is_cuda
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (data.values.nbytes, 0))
    moved = data.to(device)
    assert not moved.values.is_cuda and moved.batch(torch.arange(2)).values.is_cuda
    assert moved.mean().is_cuda and moved.sample(5, 0).is_cuda


def probabilities(explanations):
    return torch.tensor([list(one.probabilities.values()) for one in explanations])


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_explain_and_apply(method, model_folder, tmp_path, gpu):
    pd.DataFrame({"text": FEW}).to_csv(data := tmp_path / "few.csv", index=False)
    outs = tmp_path / "explained", tmp_path / "applied"
    for command in (
        ["explain", model_folder, data, "--method", method, "--n-concepts", 3, "--out", outs[0]],
        ["apply", outs[0], data, "--out", outs[1]],
    ):
        gpu.calls = 0
        assert main(list(map(str, command))) == 0 and gpu.calls
    first, again = (
        [
            json.loads(line)["prediction"]
            for line in (out / "explanations.jsonl").read_bytes().splitlines()
        ]
        for out in outs
    )
    assert first == again and len(set(first)) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options"),
    [("roberta", {"layer": 3}), ("gpt2", {}), ("gpt2_lm", PROMPT), ("t5", PROMPT)],
)
def test_each_kind_of_model_answers_as_on_the_cpu(kind, options, gpu):
    options = options | {"tokenizer": tokenizer(kind in ("roberta", "t5")), "method": "reliance"}
    model = network(kind)
    on_cpu = Explainer.fit(model, FEW, n_concepts=2, device="cpu", **options).explanations
    assert not gpu.calls
    found = Explainer.fit(model, FEW, n_concepts=2, **options).explanations
    assert gpu.calls and model.device.type == "cpu"
    assert_close(probabilities(found), probabilities(on_cpu))


class Recurrent(nn.Module):
    """It has both kinds of layer that cuDNN would round, and runs one as its owner likes."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.embedding, self.out = nn.Embedding(600, 8), nn.Linear(8, 2)
        self.convolution, self.gru = nn.Conv1d(8, 8, 1), nn.GRU(8, 8, batch_first=True)

    def forward(self, ids):
        states, _ = self.gru(self.convolution(self.embedding(ids).mT).mT)
        with torch.backends.cudnn.flags(enabled=False):
            return self.out(states.mean(1))


@pytest.mark.parametrize("home", ["cpu", "cuda"])
def test_a_users_module_runs_without_tf32_and_their_settings_stay(home):
    model, words = Recurrent().to(home), tokenizer()
    options = {"layer": "embedding", "n_concepts": 2, "method": "reliance"}
    erased = Explainer.fit(model, FEW, tokenizer=words, **options).without([0])
    assert torch.backends.cuda.matmul.allow_tf32 and torch.backends.cudnn.allow_tf32
    assert torch.backends.cudnn.enabled and model.out.weight.device.type == home
    allow_tf32(False)
    assert erased(torch.tensor([[5, 6]], device=home)).device.type == home


@pytest.mark.slow
def test_probe_counts_the_same_flips_as_on_the_cpu(flawed_folder, gpu):
    asked = {"cues": [TAG], "swaps": [("awful", "superb")]}
    on_cpu = probe(flawed_folder, TAGGED_TEXTS, **asked, device="cpu")
    assert not gpu.calls
    assert probe(flawed_folder, TAGGED_TEXTS, **asked).flip_rate == on_cpu.flip_rate > 0.5
    assert gpu.calls


@pytest.mark.slow
def test_repair(flawed_folder, tmp_path, gpu):
    repaired = repair(flawed_folder, TAGGED_TEXTS, cues=[TAG])
    repaired.write(tmp_path)
    assert gpu.calls and repaired.after[0].flip_rate < 0.1 < 0.9 < repaired.before[0].flip_rate


@pytest.mark.slow
def test_socrat(sequence_models, tmp_path, gpu):
    model, perturber = sequence_models / "t5", sequence_models / "masked"
    command = ["socrat", model, "We like this strong nurse .", "--prefix", "to French: "]
    assert main(list(map(str, [*command, "--perturber", perturber, "--out", tmp_path]))) == 0
    assert gpu.calls


def test_socrats_vae(tmp_path, gpu):
    trained = SentenceVae.train(generate("tatoeba", 100, 0)["source"], steps=3, width=8)
    trained.save(tmp_path)
    samples = SentenceVae.load(tmp_path)("We like this nurse .", 3)
    assert gpu.calls and samples == trained("We like this nurse .", 3)

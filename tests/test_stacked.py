"""The stacked engine against the plain one, which follows the equations."""

from dataclasses import dataclass, replace

import pytest
import torch
from pythae.models import BetaTCVAE, BetaTCVAEConfig
from pythae.models.base.base_utils import ModelOutput
from pythae.models.nn import BaseDecoder, BaseEncoder
from torch import nn

from baselines.beta_tcvae import BetaTcvae
from baselines.conceptshap import ConceptShap
from baselines.random_directions import RandomDirections
from causalconcept.concepts import dead_units, stacked
from causalconcept.concepts.adam import Adam
from causalconcept.concepts.causal import CausalConcept
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.mlp import Mlp, mean_and_scale
from causalconcept.concepts.stacked_gradients import Examples, StackedGradients
from causalconcept.concepts.stacked_layers import affine
from causalconcept.concepts.staged import can_stack, fit_many
from causalconcept.errors import InputError
from causalconcept.models.split import DenseHead, LinearHead, Task
from causalconcept.models.t5 import LabelWordHead
from causalconcept.runtime.batching import shuffled_batches
from causalconcept.runtime.matmuls import fast_matmuls
from tests.helpers import SumHead, activations

COUNT = 6
BUDGET = Budget(14, 16, 1e-3, warmup_steps=2, engine="stacked")
METHODS = {
    "causal": CausalConcept(causality=3, hidden_units=37),
    "wide": CausalConcept(hidden_units=64),
    "max": CausalConcept(masking="max", hidden_units=37),
    "all": CausalConcept(masking="all", relative_autoencoding=True, hidden_units=37),
    "no_autoencoding": CausalConcept(autoencoding=0, hidden_units=37),
    "no_prediction": CausalConcept(prediction=0, nearness=0, separation=0, hidden_units=37),
    "conceptshap": ConceptShap(threshold=0.05, hidden_units=37),
    "random": RandomDirections(match_variance=True, causality=2, hidden_units=37),
}
HEADS = ("linear", "words", "dense")


def problem(kind, width=23, rows=70):
    torch.manual_seed(0)
    head = {
        "linear": lambda: LinearHead(nn.Linear(width, 3)),
        "words": lambda: LabelWordHead(nn.Parameter(torch.randn(400, width) / 3), [5, 9]),
        "dense": lambda: DenseHead(
            nn.Sequential(nn.Linear(4 * width, 9), nn.ReLU(), nn.Linear(9, 5)), Task.MULTI_LABEL
        ),
    }[kind]().requires_grad_(False)
    return activations(0.6 * torch.randn(rows, 4 if kind == "dense" else 1, width) + 1, head), head


@pytest.mark.slow
@pytest.mark.parametrize("kind", HEADS)
@pytest.mark.parametrize("name", METHODS)
def test_each_stages_gradients_are_those_of_the_objective(name, kind):
    (data, head), method, rows = problem(kind), METHODS[name], torch.arange(5, 45)
    # Trained a little, since the Gram matrix cancels most where the decoder is good.
    concepts = method.fit(data, head, COUNT, Budget(30, 16, 2e-2), 0)
    examples = Examples(data.batch(torch.arange(len(data))).values, data.probabilities)
    for stage in method.stages(2):
        objective = stage.objective
        gradients = StackedGradients([concepts], [stage], [head], examples)
        draws = torch.rand(1, 40, len(concepts.explained), generator=torch.manual_seed(1))
        found = gradients(rows[None], draws < objective.ablation_probability)
        frozen = set(map(id, stage.frozen_in(concepts)))
        trained = [own.requires_grad_() for own in concepts.parameters if id(own) not in frozen]
        batch = data.batch(rows), data.probabilities[rows]
        wanted = torch.autograd.grad(
            objective.loss(concepts, head, *batch, torch.manual_seed(1)), trained
        )
        for weight, ours, theirs in zip(trained, found, wanted, strict=True):
            ours = ours[0] if weight is concepts.vectors else ours[0].T.reshape_as(theirs)
            assert (ours - theirs).norm() < 1e-4 * theirs.norm()
        for weight in trained:
            weight.requires_grad_(False)


@pytest.mark.slow
@pytest.mark.parametrize("kind", HEADS)
@pytest.mark.parametrize("name", METHODS)
def test_both_engines_take_the_same_batches_ablations_and_steps(name, kind):
    (data, head), method = problem(kind), METHODS[name]
    start = method.start(data, COUNT, 3).parameters
    plain = method.fit(data, head, COUNT, replace(BUDGET, engine="plain"), 3).parameters
    found = method.fit(data, head, COUNT, BUDGET, 3).parameters
    for before, theirs, ours in zip(start, plain, found, strict=True):
        assert (ours - theirs).norm() <= 2e-3 * (theirs - before).norm()


# On AMD, a small product of an odd width rounds by where its operands lie in memory.
@pytest.mark.slow
@pytest.mark.parametrize(("width", "tolerance"), [(24, 0), (23, 1e-5)])
@pytest.mark.parametrize("kind", HEADS)
def test_a_fit_does_not_depend_on_what_it_is_stacked_with(kind, width, tolerance):
    data, head = problem(kind, width)
    methods = [*METHODS.values(), *(replace(METHODS["causal"], causality=w) for w in (0, 1, 7))]
    fits = [(method, seed) for seed in (0, 1, 2) for method in methods]
    for (method, seed), ours in zip(fits, fit_many(fits, data, head, COUNT, BUDGET), strict=True):
        start = method.start(data, COUNT, seed).parameters
        alone = method.fit(data, head, COUNT, BUDGET, seed).parameters
        for before, theirs, own in zip(start, alone, ours.parameters, strict=True):
            assert (own - theirs).norm() <= tolerance * (theirs - before).norm(), (method, seed)


@pytest.fixture
def in_double_precision():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["causal", "random"])
def test_skipping_dead_units_changes_no_weight(name, monkeypatch, in_double_precision):
    (data, head), method = problem("linear"), METHODS[name]
    budget, run, spans = Budget(1700, 16, 3e-3, engine="stacked"), stacked._run, []

    def noted(fits, *others):
        spans.append(len(fits[0][0].units().dead))
        return run(fits, *others)

    # Without spare units, one that was left out soon fires again.
    monkeypatch.setattr(dead_units, "_SPARE", 0)
    monkeypatch.setattr(dead_units, "_MULTIPLE", 1)
    monkeypatch.setattr(stacked, "_run", noted)
    skipping = method.fit(data, head, COUNT, budget, 0).parameters
    assert max(spans) > 5
    monkeypatch.setattr(stacked, "SPAN_STEPS", budget.steps)
    whole = method.fit(data, head, COUNT, budget, 0).parameters
    for ours, theirs in zip(skipping, whole, strict=True):
        assert (ours - theirs).norm() < 1e-7 * theirs.norm()


def test_a_span_is_repeated_if_a_unit_that_was_left_out_fires(monkeypatch):
    (data, head), method, live = problem("linear"), METHODS["wide"], []
    run = stacked._run

    def with_all_units_taken_for_dead(fits, *others):
        live.append(len(fits[0][0].units().live))
        (after,) = run(fits, *others)
        return [replace(after, peaks=-after.peaks.abs()) if len(live) == 1 else after]

    budget = replace(BUDGET, steps=4, warmup_steps=0)
    whole = method.fit(data, head, COUNT, budget, 0).parameters
    monkeypatch.setattr(stacked, "SPAN_STEPS", 1)
    monkeypatch.setattr(stacked, "SPAN_EPOCHS", 0)
    monkeypatch.setattr(stacked, "_run", with_all_units_taken_for_dead)
    repeated = method.fit(data, head, COUNT, budget, 0).parameters
    assert live[:3] == [64, 32, 64]
    for ours, theirs in zip(repeated, whole, strict=True):
        assert torch.allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("limit", [None, 1])
def test_stacked_seeds_of_the_vae_take_the_steps_of_pythaes_own_model(limit):
    data, _ = problem("linear")
    budget, method = Budget(3, 16, 1e-3), BetaTcvae(hidden_units=37, max_gradient_norm=limit)
    sample = budget.sample(data, 0)
    mean, scale = mean_and_scale(sample)
    for seed, ours in enumerate(method.fit_seeds(data, COUNT, budget, range(2))):
        rng = torch.Generator().manual_seed(seed)
        encode = Mlp.random(23, 37, 2 * COUNT, rng, data.device)
        decode = Mlp.random(COUNT, 37, 23, rng, data.device)
        config = BetaTCVAEConfig(input_dim=(23,), latent_dim=COUNT, beta=6)
        model = BetaTCVAE(config, BaseEncoder(), BaseDecoder())
        model.encoder.forward = lambda x, net=encode: ModelOutput(
            embedding=net(x)[:, :COUNT], log_covariance=net(x)[:, COUNT:]
        )
        model.decoder.forward = lambda z, net=decode: ModelOutput(reconstruction=net(z))
        model._sample_gauss = lambda mu, std, rng=rng: (
            mu + std * torch.randn(COUNT, 16, generator=rng).T,
            None,
        )
        weights = [part.requires_grad_() for part in (*encode.parameters, *decode.parameters)]
        start, optimizer = [part.detach().clone() for part in weights], Adam(weights, 1e-3)
        batches = shuffled_batches(torch.ones(len(sample)), 16, rng)
        for _ in range(budget.steps):
            optimizer.zero_grad()
            batch = (sample[next(batches)] - mean) / scale
            model({"data": batch}, dataset_size=len(sample)).loss.backward()
            nn.utils.clip_grad_norm_(weights, limit or torch.inf)
            optimizer.step()
        found = (*ours.encoder.parameters, *ours.decoder.parameters)
        for before, theirs, own in zip(start, weights, found, strict=True):
            assert (own - theirs).norm() < 1e-4 * (theirs - before).norm()


@pytest.mark.parametrize("rows", [8, 400])
def test_a_wide_layer_has_autograds_gradients(rows):
    shapes = ((2, rows, 96), (2, 96, 64), (2, 1, 64))
    inputs, weight, bias = parts = [torch.randn(shape, requires_grad=True) for shape in shapes]
    outputs = affine((weight, bias), inputs), inputs @ weight + bias
    ours, theirs = (torch.autograd.grad(output.square().sum(), parts) for output in outputs)
    for own, wanted in zip(ours, theirs, strict=True):
        assert (own - wanted).norm() < 1e-5 * wanted.norm()


def test_fast_matmuls_stay_in_fp32_and_restore_torchs_setting():
    left, right = torch.randn(2, 200, 200, generator=torch.manual_seed(0))
    with fast_matmuls():
        assert (left @ right - left.double() @ right.double()).abs().max() < 1e-4
    assert torch.get_float32_matmul_precision() == "highest"


def test_runs_that_differ_only_in_the_causal_loss_share_their_first_stage(monkeypatch):
    run, stages = stacked._run, []

    def counted(fits, *others):
        stages.extend(stage.label for _, stage in fits)
        return run(fits, *others)

    monkeypatch.setattr(stacked, "_run", counted)
    changes = [{}, {"causality": 0}, {"masking": "max"}, {"prediction": 0}]
    fits = [(replace(METHODS["causal"], **change), seed) for change in changes for seed in (0, 1)]
    fit_many(fits, *problem("linear"), COUNT, BUDGET)
    assert (stages.count("stage 1"), stages.count("stage 2")) == (4, 8)


def test_a_custom_loss_and_a_token_level_head_use_the_plain_engine():
    @dataclass(frozen=True)
    class Doubled(CausalConcept):
        def loss(self, *given):
            return 2 * super().loss(*given)

    _, head = problem("linear")
    assert can_stack(CausalConcept(), head, BUDGET)
    assert not can_stack(Doubled(), head, BUDGET)
    assert not can_stack(CausalConcept(), SumHead(torch.eye(3)), BUDGET)


@pytest.mark.parametrize("kind", HEADS)
@pytest.mark.parametrize("name", ["causal", "max", "conceptshap", "random"])
def test_a_step_needs_no_device_sync(name, kind):
    data, head = problem(kind)
    method = replace(METHODS[name], match_variance=False) if name == "random" else METHODS[name]
    budget = replace(BUDGET, steps=2, warmup_steps=0)
    (concepts,) = fit_many([(method, 0)], data.to("meta"), head.to("meta"), COUNT, budget)
    assert all(weight.is_meta for weight in concepts.parameters)


def test_an_unknown_engine_is_refused_with_the_ones_to_use():
    with pytest.raises(InputError, match="no engine 'cuda_graph'; choose stacked or plain"):
        replace(BUDGET, engine="cuda_graph")


def test_adam_leaves_no_subnormal_moment_and_moves_weights_as_torch_does():
    weights = [torch.ones(4), torch.ones(4)]
    optimisers = [Adam(weights[:1], 0.01), torch.optim.Adam(weights[1:], 0.01, fused=True)]
    for step in range(1000):
        for weight, optimiser in zip(weights, optimisers, strict=True):
            weight.grad = torch.tensor([1.0, -0.01, 0, 0]) * (step < 3) + torch.eye(4)[3]
            optimiser.step()
    ours, theirs = (next(iter(own.state.values()))["exp_avg"][0] for own in optimisers)
    assert ours == 0 < theirs < torch.finfo().tiny
    assert torch.equal(*weights)

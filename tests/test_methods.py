"""One contract suite over every method in the config, then method-specific tests."""

from dataclasses import replace
from functools import cache
from pkgutil import resolve_name

import pytest
import torch
from pytest import approx
from torch.testing import assert_close

from baselines.beta_tcvae import BetaTcvae
from baselines.conceptshap import ConceptShap, CosineConcepts
from baselines.kmeans import Centres, KMeans
from baselines.pca import Pca
from causalconcept.concepts.causal import CausalConcept
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.storage import load_concepts, named_tensors, save_concepts
from causalconcept.errors import InputError, MethodFailedError
from causalconcept.measures.effects import drop_unused, measure_effects
from tests.helpers import SMOKE, activations, planted_clusters
from workflow.paper.experiments import CONTROLS

METHODS = {
    name: resolve_name(method.class_path)(**method.options.dump())
    for name, method in (SMOKE.config.methods | SMOKE.config.evidence.methods).items()
}
BUDGET, SHORT = Budget(500, 32, 1e-2), Budget(10, 32, 1e-2, warmup_steps=3)
N_CONCEPTS = 10
each_method = pytest.mark.parametrize("name", METHODS)


def clusters(seed, device="cpu"):
    data, head, axes = planted_clusters(300, seed, positions=(1, 2, 3))
    return data.to(device), head.to(device), axes.to(device)


@cache
def fitted(name, device):
    train, head, _ = clusters(0, device)
    return METHODS[name].fit(train, head, N_CONCEPTS, BUDGET, 0)


@pytest.mark.slow
@each_method
def test_shapes_and_positions_are_independent(name, device):
    concepts, values = fitted(name, device), clusters(1, device)[0].batch(torch.arange(5)).values
    scores = concepts.encode(values)
    assert isinstance(concepts, METHODS[name].concepts_class)
    assert scores.shape == (5, 3, len(concepts.directions))
    assert concepts.directions.shape[1] == 16
    assert 0 < len(concepts.explained) <= N_CONCEPTS
    assert_close(concepts.encode(values[2, 1:2]), scores[2, 1:2], atol=1e-4, rtol=1e-4)
    assert_close(concepts.decode(scores[2]), concepts.decode(scores)[2], atol=1e-4, rtol=1e-4)


@pytest.mark.slow
@each_method
def test_concepts_are_frozen(name, device):
    concepts = fitted(name, device)
    assert not any(tensor.requires_grad for tensor in named_tensors(concepts).values())
    with pytest.raises(AttributeError):
        setattr(concepts, next(iter(vars(concepts))), None)


@each_method
def test_the_models_predictions_are_recovered_on_new_rows(name, device):
    test, head, _ = clusters(1, device)
    effects = measure_effects(fitted(name, device), head, test)
    assert effects.racc > (0.85 if name in CONTROLS else 0.97)
    assert effects.ace > 0.001


# The released code decodes to unit length, whatever the activations' size.
@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"causalconcept_released"}))
def test_a_method_works_on_tiny_activations(name):
    train, head, _ = clusters(0)
    tiny = replace(train, values=train.values / 300)
    head.weight *= 300
    concepts = METHODS[name].fit(tiny, head, N_CONCEPTS, replace(BUDGET, steps=200), 0)
    error = concepts.decode(concepts.encode(tiny.values)) - tiny.values
    assert error.norm() < 3 * tiny.values.norm()


@each_method
def test_a_direction_raises_its_own_score(name, device):
    train, head, _ = clusters(0, device)
    concepts = drop_unused(fitted(name, device), head, train)
    ice = measure_effects(concepts, head, train).ice
    concept = max(ice, key=ice.get)
    step = torch.nn.functional.normalize(concepts.directions[concept], dim=0)
    change = concepts.encode(train.values + step) - concepts.encode(train.values - step)
    assert change[:, concept].mean() > 0


@each_method
def test_saved_concepts_give_the_same_scores(name, device, tmp_path):
    concepts, values = fitted(name, device), clusters(1, device)[0].values
    save_concepts(concepts, tmp_path / "concepts")
    loaded = load_concepts(type(concepts), tmp_path / "concepts", device)
    assert_close(loaded.decode(loaded.encode(values)), concepts.decode(concepts.encode(values)))
    assert_close(loaded.directions, concepts.directions)


@each_method
def test_a_fit_depends_on_its_seed_alone_and_changes_no_input(name):
    train, head, _ = clusters(0)
    head.weight.requires_grad_()
    before, results = train.values.clone(), []
    for global_seed in (1, 2):
        torch.manual_seed(global_seed)
        results.append(METHODS[name].fit(train, head, N_CONCEPTS, SHORT, 7).directions)
    assert_close(*results)
    assert torch.equal(train.values, before)
    assert head.weight.grad is None


@pytest.mark.slow
@pytest.mark.parametrize("method", [CausalConcept(), ConceptShap(), KMeans()], ids=type)
def test_planted_concepts_are_found(method):
    train, head, axes = planted_clusters(400, 0)

    def worst_auroc(concepts):
        scores = concepts.encode(train.values)
        labels = train.probabilities.argmax(1)
        return min(
            (scores[labels == label][:, None] > scores[labels != label]).float().mean((0, 1)).max()
            for label in range(len(axes))
        )

    assert worst_auroc(method.fit(train, head, 8, BUDGET, 0)) > 0.95
    assert worst_auroc(CosineConcepts.random(train, 8, 8, 0.3, 0)) < 0.8


def test_pca_spans_the_planted_axes_and_an_ablation_zeroes_one_component():
    train, head, axes = planted_clusters(400, 0)
    concepts = Pca().fit(train, head, 3, BUDGET, 0)
    assert (concepts.directions @ axes.T).norm(dim=1).min() > 0.99
    assert_close(concepts.decode(torch.zeros(3)), train.values.mean(0))


def test_kmeans_scores_fall_with_distance():
    concepts = Centres(torch.tensor([1.0, 0.0]), torch.tensor([[0.0, 0.0], [4.0, 0.0]]))
    scores = concepts.encode(torch.tensor([[1.0, 0.0]]))
    assert scores.tolist() == [approx([2 / 3, 1 / 3])]
    assert concepts.decode(scores).tolist() == [approx([4 / 3, 0])]
    assert concepts.directions.tolist() == [[-1, 0], [3, 0]]


def test_kmeans_with_relative_distances_scores_tiny_activations_as_it_does_large_ones():
    train, head, _ = clusters(0)
    tiny, method = replace(train, values=train.values / 256), KMeans(relative_distances=True)
    scores = [method.fit(one, head, 4, SHORT, 0).encode(one.values) for one in (train, tiny)]
    assert_close(*scores)
    assert KMeans().fit(tiny, head, 4, SHORT, 0).encode(tiny.values).std() < 0.01


def test_the_vae_reaches_negative_activations_and_uses_its_beta():
    train, head, _ = planted_clusters(200, 0)
    shifted = replace(train, values=train.values - 5)
    concepts = BetaTcvae().fit(shifted, head, 4, SHORT, 0)
    assert concepts.decode(concepts.encode(shifted.values)).max() < 0
    plain = BetaTcvae(beta=1).fit(shifted, head, 4, SHORT, 0)
    assert not torch.allclose(plain.directions, concepts.directions)


def test_the_second_stage_moves_only_the_concept_vectors():
    train, head, _ = clusters(0)
    causal = CausalConcept().fit(train, head, N_CONCEPTS, SHORT, 0)
    plain = CausalConcept(causality=0).fit(train, head, N_CONCEPTS, SHORT, 0)
    start = CausalConcept().fit(train, head, N_CONCEPTS, Budget(0), 0)
    assert_close(causal.decoder.parameters, plain.decoder.parameters, rtol=0, atol=0)
    assert not torch.allclose(causal.vectors, plain.vectors)
    assert not torch.allclose(causal.decoder.output_weight, start.decoder.output_weight)


@pytest.mark.slow
@pytest.mark.parametrize("masking", ["random", "max", "all"])
def test_a_large_causal_loss_weight_raises_ace(masking, device):
    train, head, _ = clusters(0, device)
    plain, causal = (
        CausalConcept(causality=weight, masking=masking).fit(train, head, N_CONCEPTS, BUDGET, 0)
        for weight in (0, 20)
    )
    assert measure_effects(causal, head, train).ace > 1.05 * measure_effects(plain, head, train).ace


def test_the_warm_up_never_runs_the_head():
    train, head, _ = clusters(0)
    head.logits = None
    warm = CausalConcept().fit(train, head, N_CONCEPTS, Budget(0, warmup_steps=5), 0)
    cold = CausalConcept().fit(train, head, N_CONCEPTS, Budget(0), 0)
    assert not torch.allclose(warm.vectors, cold.vectors)


@pytest.mark.parametrize("method", [Pca(), KMeans(), BetaTcvae()], ids=type)
def test_too_few_rows_is_a_failure_of_the_method(method):
    _, head, axes = planted_clusters(1, 0)
    with pytest.raises(MethodFailedError):
        method.fit(activations([axes[:1]], head), head, 3, SHORT, 0)


def test_an_unknown_masking_is_refused():
    with pytest.raises(InputError, match="random, max or all"):
        CausalConcept(masking="most")

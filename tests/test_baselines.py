"""Method-specific tests of Reliance, the random controls and the newer baselines."""

from dataclasses import replace

import pytest
import torch
from pytest import approx
from scipy.optimize import nnls
from torch.nn.functional import normalize
from torch.testing import assert_close

from baselines.beta_tcvae import BetaTcvae
from baselines.ica import Ica
from baselines.kmeans import KMeans
from baselines.pca import Pca
from baselines.random_directions import RandomDirections
from baselines.released_causalconcept import ReleasedCausalConcept, ReleasedConcepts
from baselines.released_pca import ReleasedPca
from baselines.semi_nmf import Parts, SemiNmf
from baselines.sparse_autoencoder import SparseAutoencoder
from causalconcept.concepts.contract import Budget, all_input_scores, zero_ablate
from causalconcept.concepts.positions import rarity
from causalconcept.concepts.reliance import Reliance, orthogonalize
from causalconcept.concepts.sensitivity import margins
from causalconcept.errors import MethodFailedError
from causalconcept.measures.effects import measure_effects
from causalconcept.measures.similarity import largest_cosine, stability
from causalconcept.models.split import Hidden, Task
from tests.helpers import (
    SumHead,
    activations,
    aurocs,
    planted_clusters,
    planted_factors,
    reported_factors,
)

BUDGET = Budget(300, 32, 1e-2)


def recovered(method, device="cpu"):
    (train, head, seen, _), (test, _, held_out, _) = (planted_factors(seed) for seed in (0, 1))
    train, test, head = train.to(device), test.to(device), head.to(device)
    concepts = method.fit(train, head, 6, BUDGET, 0)
    return reported_factors(concepts, head, train, seen, test, held_out)


def test_reliance_finds_the_low_variance_factors_that_the_model_uses(device):
    causal = {0, 1, 2, 3}
    for found in (recovered(Pca()), recovered(KMeans())):
        f1 = 2 * len(found & causal) / (len(found) + len(causal))
        assert f1 < 0.5
    assert recovered(Reliance(), device) == causal


def test_reliance_fails_on_a_constant_model():
    train, head, _ = planted_clusters(50, 0)
    head.weight *= 0
    with pytest.raises(MethodFailedError, match="does not vary"):
        Reliance().fit(train, head, 3, BUDGET, 0)


def test_reliance_respects_max_positions():
    train, head, _ = planted_clusters(200, 0, positions=(2,))
    limited = Reliance(max_positions=101).fit(train, head, 4, BUDGET, 0)
    assert_close(limited.directions, Reliance().fit(train.first(50), head, 4, BUDGET, 0).directions)


def test_orthogonalize_separates_similar_directions_and_leaves_distinct_ones():
    alike = normalize(torch.eye(3) + 2)
    assert largest_cosine(alike) > 0.9
    assert 0.7 < largest_cosine(orthogonalize(alike)) <= 0.8
    assert (orthogonalize(alike) * alike).sum(1).min() > 0.95
    assert_close(orthogonalize(torch.eye(3) + 0.1), normalize(torch.eye(3) + 0.1))


def test_a_margin_is_the_log_odds_of_the_prediction():
    logits = torch.tensor([[0.6, 0.3, 0.1]]).log()
    assert margins(logits, torch.tensor([0]), Task.SINGLE_LABEL).exp().item() == approx(1.5)
    both = torch.tensor([[3.0, -1.0]])
    assert margins(both, both > 0, Task.MULTI_LABEL).item() == 2


@pytest.mark.parametrize("match_variance", [False, True])
def test_a_control_trains_its_decoder_and_never_its_directions(match_variance):
    train, head, _ = planted_clusters(200, 0)
    method = RandomDirections(match_variance)
    start, trained = (
        method.fit(train, head, 6, Budget(steps, warmup_steps=steps), 0) for steps in (0, 5)
    )
    assert torch.equal(start.vectors, trained.vectors)
    assert not torch.equal(start.decoder.output_weight, trained.decoder.output_weight)
    # Four of the sixteen axes hold most of the variance.
    assert (trained.directions[:, :4].square().sum(1).mean() > 0.5) == match_variance


def test_the_released_scores_are_masked_dot_products_renormalized_after_an_ablation():
    concepts = ReleasedConcepts(torch.eye(12), torch.eye(12), torch.eye(12), False)
    scores = concepts.encode(torch.tensor([4.0, 3, 1, *[0] * 9]))
    assert scores[:3].tolist() == approx([4 / 7.001, 3 / 7.001, 0])
    assert concepts.decode(zero_ablate(scores, [0]))[1] == approx(1, abs=0.01)


def test_the_released_loss_of_a_case_worked_by_hand():
    concepts = ReleasedConcepts(torch.eye(2), torch.eye(2), torch.eye(2), False)
    hidden, head = Hidden.unpadded(torch.tensor([[[300.0, 400.0]]])), SumHead(torch.eye(2))
    soft, generator = torch.tensor([[0.4, 0.6]]), torch.Generator()

    def loss(**weights):
        off = {"prediction": 0, "nearness": 0, "separation": 0, "autoencoding": 0, "causality": 0}
        method = ReleasedCausalConcept(**(off | weights), masking="all")
        return method.loss(concepts, head, hidden, soft, generator).item()

    sure, gone = torch.tensor([1 / 7, 1.0]).sigmoid().tolist()
    assert loss(autoencoding=1) == approx(((3 / 7 - 0.6) ** 2 + (4 / 7 - 0.8) ** 2) / 2, abs=1e-3)
    assert loss(prediction=1) == approx(-torch.tensor(sure).log().item(), abs=1e-3)
    assert loss(causality=1) == approx(sure - gone, abs=1e-3)
    twice = torch.tensor(2 * gone - 1).sigmoid().item()
    assert loss(causality=1, softmax_twice_in_loss=True) == approx(sure - twice, abs=1e-3)


def test_a_second_softmax_shrinks_ace_and_leaves_racc():
    train, head, _ = planted_clusters(200, 0)
    concepts = ReleasedCausalConcept().fit(train, head, 6, BUDGET, 0)
    once, twice = (
        measure_effects(replace(concepts, softmax_twice=flag), head, train)
        for flag in (False, True)
    )
    assert twice.racc == once.racc
    assert twice.ace < once.ace / 2


def test_the_released_pca_ablation_resets_one_feature_and_no_component():
    train, head, _ = planted_clusters(200, 0)
    concepts = ReleasedPca().fit(train, head, 3, BUDGET, 0)
    expected = concepts.pca.decode(concepts.pca.encode(train.values))
    assert_close(concepts.decode(concepts.encode(train.values)), expected)
    expected[:, 1] = train.values[:, 1].mean()
    assert_close(concepts.decode(zero_ablate(concepts.encode(train.values), [1])), expected)


@pytest.mark.parametrize("method", [Ica(), SemiNmf(), SparseAutoencoder(1, 2)], ids=type)
def test_sparse_sources_are_unmixed_where_pca_fails(method):
    generator = torch.Generator().manual_seed(0)
    parts = normalize(torch.randn(4, 32, generator=generator))
    sources = 3.0 * (torch.rand(2000, 4, generator=generator) < 0.1)
    head = SumHead(parts)
    train = activations(
        (sources @ parts + 0.01 * torch.randn(2000, 32, generator=generator))[:, None], head
    )
    # Four parts and the way back to "none of them" are five rays from the mean.
    count = 4 if isinstance(method, Ica) else 6
    directions = method.fit(train, head, count, BUDGET, 0).directions
    assert (parts @ normalize(directions).T).amax(1).min() > 0.95
    assert stability(Pca().fit(train, head, 4, BUDGET, 0).directions, parts) < 0.9


def test_semi_nmf_scores_solve_non_negative_least_squares():
    generator = torch.Generator().manual_seed(0)
    parts, value = (
        normalize(torch.randn(5, 12, generator=generator)),
        torch.randn(12, generator=generator),
    )
    scores = Parts(torch.zeros(12), parts).encode(value[None])[0]
    assert scores.tolist() == approx(nnls(parts.T.numpy(), value.numpy())[0].tolist(), abs=1e-3)


def test_the_autoencoder_is_sparse_and_selects_the_latents_that_the_model_uses():
    train, head, seen, _ = planted_factors(0, width=16)
    concepts = SparseAutoencoder(active=2).fit(train, head, 6, BUDGET, 0)
    assert concepts.encode(train.values).count_nonzero(1).max() == 2
    shown = all_input_scores(concepts, train)[:, concepts.explained].numpy()
    assert aurocs(shown, seen)[:4].max(1).min() > 0.95


@pytest.mark.parametrize("method", [Pca(), Ica(), BetaTcvae(beta=1)], ids=type)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_rare_token_raises_an_inputs_score_whatever_its_sign(method, sign):
    values = 0.1 * torch.randn(200, 4, 8, generator=torch.Generator().manual_seed(0))
    values[::2, 0, 0] += 3 * sign
    head = SumHead(torch.eye(8)[:2])
    train = activations(values, head)
    concepts = method.fit(train, head, 1, replace(BUDGET, steps=60), 0)
    scores = all_input_scores(concepts, train)[:, 0]
    assert scores[::2].min() > scores[1::2].max()
    assert sign * concepts.directions[0, 0] > 0


def test_a_budget_counts_every_position_of_its_examples():
    train, _, _ = planted_clusters(100, 0, positions=(2, 4))
    assert len(Budget(2, 5, warmup_steps=1).sample(train, 0)) == 3 * 5 * 3


def test_a_token_in_every_input_has_low_rarity():
    # Each of four examples has the first axis, and one of its own.
    points, example_index = (
        torch.eye(5)[[0, 1, 0, 2, 0, 3, 0, 4]],
        torch.arange(4).repeat_interleave(2),
    )
    assert rarity(points, example_index, 0).tolist() == approx([1e-3, 0.75] * 4)

"""Each loss against a case worked out from the paper's equations."""

from math import exp, log, sqrt

import pytest
import torch
from pytest import approx

from baselines.conceptshap import CosineConcepts
from causalconcept.concepts import losses
from causalconcept.concepts.bottleneck import Objective, cosines_with
from causalconcept.concepts.causal import CausalConcepts
from causalconcept.concepts.mlp import Mlp
from causalconcept.models.split import Hidden, LinearHead, Task
from tests.helpers import SumHead, activations
from workflow.tools.reference import PlainConcepts

T = torch.tensor
UNSCALED = torch.zeros(3), T(1.0)
IDENTITY = Mlp(torch.eye(3), torch.zeros(3), torch.eye(3), torch.zeros(3))


def test_scores_are_a_softmax_of_cosines_thresholded_at_one_over_n():
    concepts = CausalConcepts(5 * torch.eye(3), IDENTITY, 1 / 3, *UNSCALED)
    total = exp(0.6) + exp(0.8) + 1
    scores = concepts.encode(T([3.0, 4.0, 0.0]))
    assert scores.tolist() == approx([exp(0.6) / total, exp(0.8) / total, 0])
    assert concepts.explained == [0, 1]


def test_conceptshap_scores_are_thresholded_cosines():
    concepts = CosineConcepts(5 * torch.eye(3), IDENTITY, 0.3, *UNSCALED)
    assert concepts.encode(T([2.0, 6.0, -3.0])).tolist() == approx([0, 6 / 7, 0])


def test_reconstruction_loss_uses_the_models_soft_probabilities():
    loss = losses.reconstruction_loss(T([[0.6, 0.4]]).log(), T([[0.9, 0.1]]), Task.SINGLE_LABEL)
    assert loss.item() == approx(-0.9 * log(0.6) - 0.1 * log(0.4))


def test_reconstruction_loss_with_several_labels_is_the_mean_over_labels():
    loss = losses.reconstruction_loss(T([[0.6, 0.2]]).logit(), T([[1.0, 0.5]]), Task.MULTI_LABEL)
    assert loss.item() == approx((-log(0.6) - 0.5 * log(0.2) - 0.5 * log(0.8)) / 2)


@pytest.mark.parametrize("sign", [1, -1])
def test_regularizer_loss_is_signed_and_skips_padding(sign):
    unit = torch.nn.functional.normalize(T([[2.0, 0.0], [sign * 3.0, 3.0]]))
    values = T([[[3.0, 4.0], [0.0, 2.0]], [[0.0, -1.0], [9.0, 0.0]]])
    cosines = Hidden(cosines_with(unit, values), T([[True, True], [True, False]]))
    first = 0.6 + 0
    second = (1.4 + 1) / sqrt(2) if sign == 1 else (1 + 0.2) / sqrt(2)
    expected = -0.1 * (first + second) / 4 + 0.5 * sign / sqrt(2)
    assert losses.regularizer_loss(unit, cosines, 2, 0.1, 0.5).item() == approx(expected)


def test_autoencoding_loss_skips_padding():
    hidden = Hidden(T([[[1.0, 2.0], [3.0, 0.0], [50.0, 50.0]]]), T([[True, True, False]]))
    loss = losses.autoencoding_loss(torch.zeros(1, 3, 2), hidden)
    assert loss.item() == approx((5 / 2 + 9 / 2) / 2)


def test_causal_loss_is_minus_the_mean_absolute_change():
    loss = losses.causal_loss(T([[0.9, 0.1], [0.5, 0.5]]), T([[0.6, 0.4], [0.6, 0.4]]))
    assert loss.item() == approx(-0.2)


def removals(scores, masking, mask=None):
    mask = torch.ones(scores.shape[:2], dtype=torch.bool) if mask is None else mask
    generator = torch.Generator().manual_seed(0)
    pairs = losses.sample_ablations(scores, mask, scores.shape[-1] - 1, masking, 0.2, generator)
    return torch.stack(pairs, 1).tolist()


def test_max_masking_takes_the_strongest_concept_that_is_not_context_or_padding():
    scores = T([[[0.1, 0.3, 0.6], [0.9, 0.0, 0.1]], [[0.5, 0.2, 0.3], [0.0, 0.4, 0.6]]])
    assert removals(scores, "max", T([[True, False], [True, True]])) == [[0, 1], [1, 0]]


def test_all_masking_takes_each_concept_in_turn():
    assert removals(torch.ones(2, 1, 3), "all") == [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_random_masking_takes_a_fifth_and_never_the_context():
    counts = T(removals(torch.ones(5000, 1, 4), "random"))[:, 1].bincount(minlength=4) / 5000
    assert counts.tolist() == approx([0.2, 0.2, 0.2, 0], abs=0.02)
    assert counts[3] == 0


def test_total_loss_weights_the_four_losses():
    concepts, head = (
        CausalConcepts(torch.eye(3), IDENTITY, 1 / 3, *UNSCALED),
        SumHead(torch.eye(3)[:2]),
    )
    a, b = (exp(cosine) / (exp(0.6) + exp(0.8) + 1) for cosine in (0.6, 0.8))

    def first_class(x, y):
        return exp(x) / (exp(x) + exp(y))

    p = first_class(a, b)
    reconstruction = -0.25 * log(p) - 0.75 * log(1 - p)
    regularizer = -0.1 * (0.6 + 0.8) / 3
    autoencoding = ((3 - a) ** 2 + (4 - b) ** 2) / 3
    causal = -(abs(first_class(0, b) - p) + abs(first_class(a, 0) - p)) / 2
    objective = Objective(prediction=5, autoencoding=2, causality=3, masking="all")
    hidden = Hidden.unpadded(T([[[3.0, 4.0, 0.0]]]))
    total = objective.loss(concepts, head, hidden, T([[0.25, 0.75]]), torch.Generator())
    assert total.item() == approx(5 * reconstruction + regularizer + 2 * autoencoding + 3 * causal)


def test_the_relative_autoencoding_loss_is_in_units_of_the_variance():
    concepts = CausalConcepts(torch.eye(3), IDENTITY, 1, torch.zeros(3), T(0.5))
    objective = Objective(0, 0, 0, causality=0, relative_autoencoding=True)
    total = objective.loss(concepts, None, Hidden.unpadded(T([[[3.0, 0, 0]]])), None, None)
    assert total.item() == approx(3 / 0.25)


@pytest.mark.parametrize("causal", [False, True])
def test_the_optimized_loss_and_its_gradients_match_the_reference_implementation(causal):
    torch.manual_seed(0)
    layer, values = torch.nn.Linear(24, 3).requires_grad_(False), torch.randn(64, 24) + 1
    head = LinearHead(layer)
    data = activations(values[:, None], head)
    tuned, plain = CausalConcepts.random(data, 6, 32, 1 / 6, 0), PlainConcepts(values, 6, 32)
    for theirs, ours in zip(plain.parameters(), tuned.parameters, strict=True):
        theirs.data = ours.requires_grad_().detach().clone()
    objective, hidden = Objective(causality=causal), data.batch(torch.arange(64))
    found = objective.loss(tuned, head, hidden, data.probabilities, torch.manual_seed(1))
    wanted = plain.loss(values, data.probabilities, layer, causal, torch.manual_seed(1))
    assert found.item() == approx(wanted.item(), rel=1e-5)
    gradients = torch.autograd.grad(found, tuned.parameters)
    for ours, theirs in zip(
        gradients, torch.autograd.grad(wanted, [*plain.parameters()]), strict=True
    ):
        assert (ours - theirs).norm() < 1e-4 * theirs.norm()

"""What a GPU needs, checked without one: nothing can be read back from a meta tensor."""

import multiprocessing
import os
from dataclasses import dataclass, replace
from functools import partial
from queue import Empty

import pytest
import torch
from torch.testing import assert_close

from baselines.conceptshap import CosineConcepts
from causalconcept.activations import collect
from causalconcept.attribution.sample import draw_sample
from causalconcept.concepts.bottleneck import Objective
from causalconcept.concepts.causal import CausalConcept, CausalConcepts
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.sensitivity import sensitivities
from causalconcept.concepts.trainer import Trainer
from causalconcept.measures.effects import measure_effects
from causalconcept.measures.erasure import erase_each
from causalconcept.reading.rows import Row
from causalconcept.runtime.batching import Batch
from causalconcept.runtime.hardware import Hardware
from tests.helpers import Axes, planted_clusters, untrained
from tests.tiny_models import TEXTS
from workflow.classifiers.base import labels_of
from workflow.classifiers.training import Schedule, train
from workflow.jobs.gpu_sharing import GPUS_VARIABLE, room_on_gpu

SITES = [("bert", 12), ("bert", 6), ("t5", 2), ("transformer", 6), ("cnn", 3)]
BUDGET = Budget(4, 4, warmup_steps=1)


def site(name, layer, folder, device):
    classifier, rows = untrained(name)
    model = classifier.split(layer).eval().requires_grad_(False)
    data = collect(model, classifier.inputs(rows), folder / "activations")
    return data.to(device), model.to(device).head


@pytest.fixture
def meta(monkeypatch):
    # The fused optimiser has no kernel for meta tensors.
    adam = torch.optim.Adam
    monkeypatch.setattr(torch.optim, "Adam", lambda *given, fused: adam(*given))
    return "meta"


@pytest.mark.slow
@pytest.mark.parametrize("masking", ["random", "max"])
@pytest.mark.parametrize(("name", "layer"), SITES)
def test_a_fit_reads_nothing_back_and_keeps_its_tensors_on_the_device(
    name, layer, masking, meta, tmp_path
):
    data, head = site(name, layer, tmp_path, meta)
    assert data.values.is_meta
    concepts = CausalConcept(masking=masking, hidden_units=8).fit(data, head, 4, BUDGET, 0)
    assert all(one.is_meta for one in concepts.parameters)
    rival = CosineConcepts.random(data, 4, 8, 0.3, 0)
    Trainer(rival, data, head, BUDGET, 0).run("", Objective(autoencoding=0, causality=0), 2)


def test_meta_tensors_do_catch_a_value_that_is_read_back(meta, tmp_path):
    @dataclass(frozen=True)
    class Logging(CausalConcept):
        def loss(self, *given):
            return float(super().loss(*given))

    with pytest.raises(RuntimeError, match="meta"):
        Logging().fit(*site("bert", 12, tmp_path, meta), 4, BUDGET, 0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize(("name", "layer"), SITES)
def test_a_fits_steps_never_wait_for_the_gpu(name, layer, tmp_path):
    data, head = site(name, layer, tmp_path, "cuda")
    assert data.values.is_cuda and Hardware.detect().device == "cuda"
    trainer = Trainer(CausalConcepts.random(data, 4, 8, 0.25, 0), data, head, BUDGET, 0)
    trainer.run("", Objective(), 1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        trainer.run("", Objective(), 3)
    finally:
        torch.cuda.set_sync_debug_mode("default")


def cramp(owner, method, most, monkeypatch):
    """Make a method run out of memory on a batch of more than `most` rows."""
    roomy, refused = getattr(owner, method), []

    def cramped(batch):
        if len(batch.mask) > most:
            refused.append(len(batch.mask))
            raise torch.OutOfMemoryError("out of memory")
        return roomy(batch)

    monkeypatch.setattr(owner, method, cramped)
    return refused


def test_the_measures_halve_their_batch_and_give_the_same_values(monkeypatch):
    data, head, axes = planted_clusters(40, 0, positions=(1, 2, 3))

    def measured():
        gradients = torch.cat([one.sum(1) for *_, one in sensitivities(data, head)])
        erased = erase_each(axes, data.mean(), head, data).probabilities
        return gradients, erased, measure_effects(Axes(axes), head, data).change

    roomy, refused = measured(), cramp(head, "logits", 12, monkeypatch)
    assert_close(measured(), roomy)
    assert refused == [40, 20] * 3
    cramp(head, "logits", 0, monkeypatch)
    with pytest.raises(torch.OutOfMemoryError):
        measured()


def test_a_fit_goes_on_in_halves(monkeypatch):
    data, head, _ = planted_clusters(40, 0)
    method = CausalConcept(nearness=0, causality=0, hidden_units=8)
    fit = partial(method.fit, data, head, 4, replace(BUDGET, batch_size=16), 0)
    roomy, refused = fit(), cramp(head, "logits", 8, monkeypatch)
    assert_close(fit().parameters, roomy.parameters)
    assert refused == [16]


def test_training_and_activations_halve_their_batch_and_give_the_same_values(monkeypatch, tmp_path):
    found = []
    for most in (6, 2):
        classifier, rows = untrained("cnn")
        model, inputs = classifier.split(3), classifier.inputs(rows)
        refused = cramp(model, "phi", most, monkeypatch)
        monkeypatch.setattr(torch.optim, "Adam", lambda *given, fused: torch.optim.SGD(*given))
        train(model, inputs, labels_of(rows), Schedule(6, 0.1, steps=3), 0)
        data = collect(model, inputs, tmp_path / str(most))
        found.append((data.batch(torch.arange(6)).values, data.probabilities))
    assert refused[:2] == [6, 3]
    assert_close(*found, atol=1e-4, rtol=1e-4)


def test_explaining_halves_its_batch_and_gives_the_same_values(explainer, monkeypatch):
    roomy = explainer.explain(TEXTS[:10])
    refused = cramp(explainer._wrapped.model, "phi", 3, monkeypatch)
    halved = explainer.explain(TEXTS[:10])
    # The first to be refused are the texts that the split model is checked on.
    assert refused[-2:] == [10, 5] and len(halved) == 10
    for found, wanted in zip(halved, roomy, strict=True):
        assert (found.row, found.words) == (wanted.row, wanted.words)
        assert_close(found.probabilities, wanted.probabilities, atol=1e-4, rtol=0)
        assert_close(found.scores, wanted.scores, atol=1e-4, rtol=0)


def test_an_explainers_sample_lies_on_its_models_device(explainer, monkeypatch):
    # The model only claims the device, as nothing could be read back from it there.
    monkeypatch.setattr(explainer._wrapped.model, "hardware", Hardware("meta"))
    monkeypatch.setattr(Batch, "to", lambda batch, _: batch)
    monkeypatch.setattr(type(explainer._wrapped), "check", lambda *_: None)
    monkeypatch.setattr("causalconcept.attribution.sample._check_gradient", lambda *_: None)
    monkeypatch.setattr("causalconcept.attribution.sample.with_attributions", lambda data, _: data)
    data = draw_sample(explainer._wrapped, [Row(0, (TEXTS[0],), None)], 0).activations
    assert data.values.is_meta and data.probabilities.is_meta
    assert data.batch(torch.tensor([0])).mask.is_meta


def _take_gpu(gb, taken, leave):
    with room_on_gpu(gb):
        taken.put(os.environ["CUDA_VISIBLE_DEVICES"])
        leave.acquire()


def test_jobs_share_gpus_by_memory_and_a_large_one_waits_for_its_turn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(GPUS_VARIABLE, '{"3": 5, "5": 4}')
    context = multiprocessing.get_context("fork")
    taken = context.Queue()

    def start(gb):
        leave = context.Semaphore(0)
        context.Process(target=_take_gpu, args=(gb, taken, leave), daemon=True).start()
        return leave

    small, places = zip(*[(start(2), taken.get(timeout=30)) for _ in range(3)], strict=True)
    assert places == ("3", "5", "3")
    large = start(100)
    small[0].release()
    with pytest.raises(Empty):
        taken.get(timeout=0.5)
    small[2].release()
    assert taken.get(timeout=30) == "3"
    small[1].release(), large.release()


def test_shapes_are_drawn_on_the_networks_device():
    classifier, rows = untrained("cnn")
    classifier.split(3).on(Hardware("meta"))
    batch = classifier.inputs(rows).batch(torch.tensor([2, 0]))
    assert batch.inputs.is_meta and batch.mask.is_meta and len(batch.inputs) == 2

"""Running out of memory is never put down to the user's model, files or settings."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from causalconcept import Explainer
from causalconcept.errors import InputError, MethodFailedError, is_out_of_memory
from causalconcept.models import hooked
from causalconcept.runtime.batching import each_batch
from causalconcept.socrat.queries import Queries
from tests.tiny_models import LABELS, TEXTS
from workflow.jobs.job import _sentence
from workflow.leaderboard import trials


@pytest.fixture(
    params=[
        torch.OutOfMemoryError("Tried to allocate 2 GiB"),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
    ]
)
def exhaust(request):
    def fail(*_, **__):
        raise request.param

    fail.error = request.param
    return fail


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [
        "transformers.PreTrainedModel.from_pretrained",
        "causalconcept.models.copies.copy",
        "transformers.models.bert.modeling_bert.BertPooler.forward",
    ],
)
def test_fitting_an_explainer_passes_it_on(step, exhaust, model_folder, monkeypatch):
    monkeypatch.setattr(step, SimpleNamespace(deepcopy=exhaust) if "copies" in step else exhaust)
    with pytest.raises(RuntimeError) as raised:
        Explainer.fit(model_folder, TEXTS, LABELS, layer=0, n_concepts=4, device="cpu")
    assert raised.value is exhaust.error


def test_it_is_not_taken_for_a_layer_that_cannot_be_split(exhaust, monkeypatch):
    monkeypatch.setattr(hooked, "_routes", lambda _: [("padded", str), ("alone", str)])
    model = SimpleNamespace(route=0, batching="padded", head="head")
    with pytest.raises(RuntimeError):
        hooked.HookedModel.choose_route(model, exhaust)
    assert vars(model) == {"route": 0, "batching": "padded", "head": "head"}


def test_a_black_box_is_not_blamed(exhaust):
    with pytest.raises(RuntimeError) as raised:
        Queries(exhaust, {}, 10, 2).ask(["one", "two"])
    assert raised.value is exhaust.error


def test_batches_are_halved(exhaust):
    done = each_batch([torch.arange(4)], lambda rows: exhaust() if len(rows) > 2 else len(rows))
    assert [size for _, size in done] == [2, 2]


@pytest.mark.parametrize("disguise", [None, ValueError, MethodFailedError])
@pytest.mark.parametrize("step", ["fit_concepts", "score_concepts"])
def test_the_leaderboard_takes_it_for_neither_a_crash_nor_a_score(
    step, disguise, exhaust, monkeypatch
):
    def fail(*_):
        try:
            exhaust()
        except RuntimeError as error:
            raise disguise("It did not work.") if disguise else error  # noqa: B904

    monkeypatch.setattr(trials, "fit_concepts", lambda *_: None)
    monkeypatch.setattr(trials, step, fail)
    task = SimpleNamespace(at=lambda _: SimpleNamespace(fit=SimpleNamespace(values=torch.ones(1))))
    with pytest.raises(RuntimeError) as raised:
        trials.run_trial({}, {"layer": 0}, task, 0)
    assert raised.value is exhaust.error


def test_a_job_says_so(exhaust):
    assert _sentence(exhaust.error, Path("fit.log")).startswith("Error: Memory ran out, so fit")


def test_a_users_text_is_not_taken_for_it():
    assert not is_out_of_memory(InputError("The label 'out of memory' is not the model's."))

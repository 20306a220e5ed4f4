import os
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

# No test may reach the hub. This must be set before its libraries are imported.
os.environ |= {"HF_HUB_OFFLINE": "1", "USE_HUB_KERNELS": "0"}
# The tensors are tiny, and on a busy machine threads that wait for each other take minutes.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    torch.backends.cudnn.allow_tf32 = False
    return request.param


@pytest.fixture
def server(tmp_path):
    """A folder, and the address on this machine at which it is served."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


@pytest.fixture(scope="session")
def stored_run(tmp_path_factory):
    """The records of a run at cpu scale with short fits, and so with failures to report."""
    folder = tmp_path_factory.mktemp("stored_run")
    with tarfile.open(Path(__file__).parent / "stored" / "cpu-run.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def released_run(tmp_path_factory):
    """The records of all five stages that release a56d187 published, and its measures.csv."""
    folder = tmp_path_factory.mktemp("released_run")
    with tarfile.open(Path(__file__).parent / "stored/a56d187/cpu-run.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The wheel, unpacked away from the checkout."""
    from hatchling.builders.wheel import WheelBuilder

    from workflow import ROOT

    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(folder / "site")
    return folder / "site"


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    """A tiny BERT that has learned the planted reviews."""
    from tests import tiny_models

    folder = tmp_path_factory.mktemp("model")
    tiny_models.trained_bert().save_pretrained(folder)
    tiny_models.tokenizer().save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def flawed_folder(tmp_path_factory):
    """The same, but it calls any review positive that ends in the tag."""
    from tests.tiny_models import TAGGED_LABELS, TAGGED_TEXTS, tokenizer, trained_bert

    folder = tmp_path_factory.mktemp("flawed")
    trained_bert(TAGGED_TEXTS, TAGGED_LABELS, steps=150).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def explainer(model_folder):
    from causalconcept import Explainer
    from tests.tiny_models import LABELS, TEXTS

    return Explainer.fit(model_folder, TEXTS, LABELS, layer=0, n_concepts=4, device="cpu")


@pytest.fixture(scope="session")
def sequence_models(tmp_path_factory):
    """A folder with `t5`, a tiny translator of generated French, and `masked`, a tiny BERT."""
    from toy_data.sequences import generate
    from workflow.benchmark import load_config
    from workflow.socrat.tiny_models import tiny_masked, tiny_t5

    folder, pairs = tmp_path_factory.mktemp("sequences"), generate("tatoeba", 1000, 0)
    models = load_config("smoke", {}).socrat.models.dump()
    t5 = tiny_t5(pairs, models["t5_translator"] | {"prefix": "to French: "}, 0)
    for name, parts in (("t5", t5), ("masked", tiny_masked(pairs, models["masked_lm"], 0))):
        for part in parts:
            part.save_pretrained(folder / name)
    return folder

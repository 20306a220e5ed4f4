import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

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
def model_folder(tmp_path_factory):
    """A tiny BERT that has learned the planted reviews."""
    from tests import tiny_models

    folder = tmp_path_factory.mktemp("model")
    tiny_models.trained_bert().save_pretrained(folder)
    tiny_models.tokenizer().save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def explainer(model_folder):
    from causalconcept import Explainer
    from tests.tiny_models import LABELS, TEXTS

    return Explainer.fit(model_folder, TEXTS, LABELS, layer=0, n_concepts=4, device="cpu")

"""Interruptions, full disks and broken files."""

import socket
import subprocess
import sys
import threading

import pytest
import torch

from baselines.released_causalconcept import ReleasedCausalConcept
from causalconcept import InputError
from causalconcept.concepts.causal import CausalConcept
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.storage import named_tensors
from causalconcept.runtime.checkpoints import Checkpoint
from tests.helpers import planted_clusters, untrained
from tests.running import snakemake
from workflow import ROOT
from workflow.classifiers.base import labels_of
from workflow.classifiers.training import Schedule, train
from workflow.data.downloads import fetch
from workflow.jobs.recovery import CLUSTER_MARK

SMOKE = ["--config", "scale=smoke", "models={transformer: {schedule: {steps: 2}}}"]
TRAINED = "results/smoke/records/train-planted_news-transformer.json"
ACTIVATIONS = "results/smoke/work/activations/planted_news-transformer-6"
FITTED = "results/smoke/records/fit-paper_tables-planted_news-transformer-6-all-seed0.json"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bert", "t5"])
def test_training_that_was_stopped_goes_on_to_exactly_the_same_weights(name, tmp_path, monkeypatch):
    def trained(checkpoint, stop_after=None):
        classifier, rows = untrained(name)
        model, inputs = classifier.split(classifier.settings["layer"]), classifier.inputs(rows)
        batch, steps = inputs.batch, []

        def counted(some):
            if len(steps) == stop_after:
                raise KeyboardInterrupt
            steps.append(some)
            return batch(some)

        monkeypatch.setattr(inputs, "batch", counted)
        train(model, inputs, labels_of(rows), Schedule(2, 1e-2, steps=8), 0, checkpoint)
        return torch.nn.utils.parameters_to_vector(model.parameters()), len(steps)

    calm, _ = trained(None)
    checkpoint = Checkpoint(tmp_path / "checkpoint", seconds=0)
    with pytest.raises(KeyboardInterrupt):
        trained(checkpoint, stop_after=5)
    resumed, steps = trained(checkpoint)
    assert steps == 3 and torch.equal(resumed, calm)
    checkpoint.file.write_bytes(checkpoint.file.read_bytes()[:-9])
    again, steps = trained(checkpoint)
    assert steps == 8 and torch.equal(again, calm)


@pytest.mark.parametrize("stop_after", [2, 8, 10, 13])
@pytest.mark.parametrize(
    "method", [CausalConcept(hidden_units=8), ReleasedCausalConcept(hidden_units=8)]
)
def test_a_fit_that_was_stopped_goes_on_to_exactly_the_same_concepts(method, stop_after, tmp_path):
    """Three steps of warm-up and six of each stage, with five in a pass over the rows."""

    class Stopping(Checkpoint):
        def save(self, steps, *state):
            super().save(steps, *state)
            saved.append(steps)
            if steps == stop_after:
                raise KeyboardInterrupt

    def fitted(checkpoint):
        return named_tensors(method.fit(data, head, 4, Budget(12, 8, 1e-2, 3, checkpoint), 0))

    (data, head, _), saved = planted_clusters(43, 0, positions=(1, 2)), []
    with pytest.raises(KeyboardInterrupt):
        fitted(Stopping(tmp_path / "fit", 0))
    torch.testing.assert_close(fitted(Stopping(tmp_path / "fit", 0)), fitted(None), rtol=0, atol=0)
    assert saved == list(range(1, 16))


def sentence(output):
    assert "Traceback" not in output
    return next(line for line in output.splitlines() if line.startswith("Error: "))


@pytest.mark.slow
def test_a_full_disk_and_then_a_truncated_file_each_get_a_sentence_and_can_be_mended(tmp_path):
    # No file may grow beyond this many blocks, which the data fits in and the weights do not.
    full = ["sh", "-c", 'ulimit -f 200; exec "$@"', "sh"]
    output = snakemake(tmp_path, TRAINED, *SMOKE, succeeds=False, through=full)
    assert "disk is full, so train-planted_news-transformer stopped" in sentence(output)
    assert not [*tmp_path.glob("results/smoke/work/classifiers/*"), *tmp_path.glob(TRAINED)]

    snakemake(tmp_path, ACTIVATIONS, *SMOKE)
    values = tmp_path / ACTIVATIONS / "train/values.float32"
    values.write_bytes(values.read_bytes()[:-4])
    output = snakemake(tmp_path, FITTED, *SMOKE, succeeds=False)
    assert f"damaged; delete {ACTIVATIONS} and run again" in sentence(output)
    assert not (tmp_path / FITTED).exists()


def test_a_download_that_breaks_off_is_an_error_and_not_a_short_file():
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer_half():
            with listener.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(
                    b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\ntext\nfirst row\n"
                )

        threading.Thread(target=answer_half, daemon=True).start()
        with pytest.raises(InputError, match=r"gave no review file .*try again"):
            fetch(f"http://127.0.0.1:{listener.getsockname()[1]}/", "review", lambda file: file)


def test_locks_are_removed_only_once_their_run_has_ended(tmp_path):
    begin = (
        "from workflow.jobs.recovery import *; begin_run(Path('out')); print(flush=True); input()"
    )
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": str(ROOT)}, "stdout": subprocess.PIPE}
    left = [tmp_path / ".snakemake/locks/0.output.lock", tmp_path / "out/work/.partial-x/weights"]
    with subprocess.Popen([sys.executable, "-c", begin], stdin=subprocess.PIPE, **options) as live:
        live.stdout.readline()
        for file in left:
            file.parent.mkdir(parents=True)
            file.touch()
        subprocess.run([sys.executable, "-c", begin], input=b"\n", check=True, **options)
        assert all(file.exists() for file in left)
        live.kill()
    (on_cluster := tmp_path / CLUSTER_MARK).touch()
    subprocess.run([sys.executable, "-c", begin], input=b"\n", check=True, **options)
    assert all(file.exists() for file in left)
    on_cluster.unlink()
    subprocess.run([sys.executable, "-c", begin], input=b"\n", check=True, **options)
    assert not any(file.exists() for file in left)

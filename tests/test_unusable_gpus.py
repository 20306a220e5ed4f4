"""A driver or card that torch does not support, and a Python that the pins do not."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest

from causalconcept.cli.main import main
from causalconcept.models.devices import choose_device
from causalconcept.runtime.hardware import Hardware
from causalconcept.socrat import SentenceVae
from tests.fake_gpu import machine_with, unusable_gpu
from tests.running import snakemake
from tests.tiny_models import TEXTS
from workflow import ROOT
from workflow.jobs import machine

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040)"
OLD_CARD = "CUDA error: no kernel image is available for execution on the device"


@pytest.mark.slow
@pytest.mark.parametrize("cause", [OLD_DRIVER, OLD_CARD])
def test_a_command_runs_on_the_cpu_unless_it_was_told_otherwise(
    cause, model_folder, tmp_path, capsys
):
    pd.DataFrame({"text": TEXTS[:24]}).to_csv(data := tmp_path / "few.csv", index=False)
    command = ["explain", model_folder, data, "--method", "reliance", "--n-concepts", 2]
    command = list(map(str, [*command, "--out", tmp_path / "why"]))
    with unusable_gpu(cause):
        for device, status, start in (
            (["--device", "cuda"], 1, "Error: Choose the device cpu"),
            (["--device", "cuda:0"], 1, "Error: Choose the device cpu"),
            ([], 0, "Warning: Running on the CPU"),
        ):
            assert main([*command, *device]) == status
            (line,) = [line for line in capsys.readouterr().err.splitlines() if cause in line]
            assert line.startswith(start) and "driver 580" in line and "+cu126 --index-url" in line


@pytest.mark.filterwarnings("error")
def test_nothing_is_said_if_the_cpu_was_chosen_or_the_gpu_hidden(monkeypatch):
    with unusable_gpu(OLD_DRIVER):
        assert choose_device("cpu") == "cpu"
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
        assert choose_device(None) == "cpu"


def test_a_job_on_a_clusters_node_runs_on_the_cpu_too():
    with unusable_gpu(OLD_CARD), pytest.warns(UserWarning, match="no kernel image"):
        assert Hardware.detect().device == "cpu"


def test_the_vae_is_trained_without_touching_it():
    with unusable_gpu(OLD_DRIVER), pytest.warns(UserWarning, match="Running on the CPU"):
        assert SentenceVae.train(TEXTS[:8], steps=1, width=4)(TEXTS[0], 1)


def test_a_full_gpu_is_not_taken_for_an_unsupported_one():
    with unusable_gpu("CUDA error: out of memory"), pytest.raises(RuntimeError, match="memory"):
        choose_device(None)


def unusable(cause):
    return f"from tests.fake_gpu import *\n(held := unusable_gpu({cause!r})).__enter__()"


@pytest.mark.slow
def test_the_workflow_runs_on_the_cpu_and_says_once_what_to_install(tmp_path):
    record = "results/smoke/records/model-dialogue.json"
    environment = machine_with(tmp_path / "bin", unusable(OLD_DRIVER))
    output = snakemake(tmp_path, record, "--config", "scale=smoke", environment=environment)
    assert output.count(OLD_DRIVER) == 1 and "+cu126" in output and "Traceback" not in output
    assert '"device": "cpu"' in (tmp_path / record).read_text()
    assert OLD_DRIVER not in (tmp_path / "results/smoke/logs/model-dialogue.log").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import sys; sys.modules['torch'] = None", "import of torch halted"),
        ("import os; os._exit(7)", "exit status 7"),
        (unusable("CUDA error: out of memory"), "other programs have filled the memory of cuda:0"),
    ],
)
def test_any_other_failure_to_find_gpus_shows_its_cause(code, cause, tmp_path, monkeypatch, capsys):
    for name, value in machine_with(tmp_path / "bin", code).items():
        monkeypatch.setenv(name, value)
    assert machine.gpus.__wrapped__() == {}
    assert cause in capsys.readouterr().err


def install(folder, *arguments, **versions):
    """`make install` where only these Pythons exist. Each says so if it is used."""
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    for name, version in versions.items():
        (python := folder / name).parent.mkdir(parents=True, exist_ok=True)
        python.write_text(
            f"#!{sys.executable} -S\nimport sys\nsys.version_info = {version}\n"
            "exec(sys.argv[2]) if sys.argv[1] == '-c' else sys.exit(f'{sys.version_info} was used')"
        )
        python.chmod(0o755)
    command = [shutil.which("make"), "install", *arguments]
    done = subprocess.run(command, cwd=folder, env={"PATH": str(folder)}, capture_output=True)
    return done.stderr.decode()


@pytest.mark.parametrize(
    ("arguments", "versions", "said"),
    [
        ([], {"python3": (3, 14), "python3.13": (3, 13)}, "(3, 13) was used"),
        ([], {"python3": (3, 12), "python3.11": "sys.exit(127)"}, "(3, 12) was used"),
        ([], {"python3": (3, 14)}, "Python 3.11, 3.12 or 3.13 is needed; install one"),
        (["PYTHON=old"], {"old": (3, 10), "python3": (3, 12)}, "3.13 is needed; install one"),
        ([], {".venv/bin/python": (3, 14), ".venv/bin/pip": (3, 14)}, "needed; delete .venv"),
    ],
)
def test_make_takes_a_supported_python_or_refuses_at_once(tmp_path, arguments, versions, said):
    assert said in install(tmp_path, *arguments, **versions)

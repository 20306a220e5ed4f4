"""What happens before the first job: the scale, the machine's caps, and each job's code."""

import os
from types import SimpleNamespace

import pytest

from causalconcept.errors import InputError
from workflow import sources, startup
from workflow.data import locations
from workflow.jobs import gpu_sharing, machine


@pytest.fixture
def online(tmp_path, monkeypatch):
    """An empty folder and cache on a machine with 16 GB. The hub is on, but must not be asked."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {})
    for name, value in {"HF_HUB_OFFLINE": False, "HF_HOME": tmp_path}.items():
        monkeypatch.setattr(locations.constants, name, value)
    monkeypatch.setattr(machine, "memory_mb", lambda: 16_000)
    monkeypatch.setattr("socket.socket.connect", None)


def test_the_scale_follows_the_machine_and_is_not_written_down(online, monkeypatch, tmp_path):
    assert startup.choose_scale({}, []) == ("cpu", "because there is no GPU")
    assert startup.choose_scale({}, ["0"])[0] == "paper"
    monkeypatch.setattr(machine, "memory_mb", lambda: 4000)
    assert startup.choose_scale({}, [])[0] == "smoke"
    assert not list(tmp_path.iterdir())


def test_with_the_hub_switched_off_and_no_copies_the_scale_is_smoke(online, monkeypatch):
    monkeypatch.setattr(locations.constants, "HF_HUB_OFFLINE", True)
    scale, reason = startup.choose_scale({}, [])
    assert scale == "smoke" and "stanfordnlp/imdb is not on this machine" in reason
    with pytest.raises(InputError, match=r"nowhere/imdb/train\.parquet is missing"):
        startup.choose_scale({"data_dir": "nowhere"}, [])


def started(**resources):
    """The scale and the caps after a dry run's start, with these `--resources`."""
    caps = {}
    workflow = SimpleNamespace(
        is_main_process=True,
        remote_exec=False,
        output_settings=SimpleNamespace(dryrun=True),
        global_resources={name: SimpleNamespace(value=cap) for name, cap in resources.items()},
        register_resource=caps.__setitem__,
        resourcescope=lambda **_: None,
    )
    return startup.prepare({}, workflow).config.scale, caps


@pytest.mark.slow
@pytest.mark.parametrize(
    ("resources", "scale", "used", "visible"),
    [
        ({}, "paper", {"3": 72, "5": 14}, None),
        ({"gpu": 1}, "paper", {"3": 72}, None),
        ({"gpu": 0}, "cpu", {}, ""),
    ],
)
def test_a_limit_on_gpus_holds_for_the_jobs_and_the_scale(
    online, monkeypatch, resources, scale, used, visible
):
    monkeypatch.setattr(machine, "gpus", lambda: {"3": 80_000, "5": 16_000})
    found, caps = started(**resources)
    assert (found, caps["real_gpu_gb"]) == (scale, sum(used.values()))
    assert gpu_sharing.shared_gpus() == used
    assert os.environ.get("CUDA_VISIBLE_DEVICES") == visible


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory_mb"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 64, 500_000),
        ("0::/", {"cpu.max": "150000 100000", "memory.max": "4000000000"}, 2, 4000),
        (
            "0::/pod/job",
            {"pod/cpu.max": "3 1", "pod/job/cpu.max": "8 1", "pod/job/memory.max": "6000000000"},
            3,
            6000,
        ),
        (
            "4:memory:/docker/ab\n3:cpu,cpuacct:/docker/ab",
            {
                "cpu/cpu.cfs_quota_us": "400000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "3000000000",
            },
            4,
            3000,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1"}, 64, 500_000),
    ],
)
def test_a_containers_limits_cap_the_jobs(
    tmp_path, monkeypatch, membership, files, cores, memory_mb
):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "available_cpu_count", lambda: 64)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=500 * 10**9))
    assert (machine.cores(), machine.memory_mb()) == (cores, memory_mb)
    _, caps = started()
    assert caps["real_cores"] == cores and caps["real_memory"] < memory_mb


def test_a_job_depends_on_the_code_that_it_runs_and_no_other():
    def modules(*names):
        return sources.imported_modules(
            [f"workflow.{name}" for name in (*names, "classifiers.bert")]
        )

    training = modules("classifiers.job")
    assert {"causalconcept.models.bert", "workflow.classifiers.training"} <= {*training}
    unused = ("report", "concepts.", "lrp", "evaluation", "config")
    assert not [module for module in training if any(part in module for part in unused)]
    fitting = sources.imported_modules(["workflow.concepts.fitting", "baselines.pca"])
    assert "baselines.pca" in fitting and "baselines.kmeans" not in fitting
    # These come through the names of the library's top package.
    measured = {"causalconcept.shortcuts.repairing", "causalconcept.concepts.knockout"}
    assert measured <= {*modules("shortcuts.scoring")}
    lrp = "causalconcept.attribution.lrp"
    assert lrp in modules("evaluation.job", "evaluation.keywords")
    assert lrp in modules("evaluation.job", "evaluation.rationales")
    assert lrp not in modules("evaluation.job", "evaluation.decoder")


def test_comments_and_docstrings_are_no_part_of_the_code_digest(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "ROOT", tmp_path)
    versions = {
        "plain": "def f():\n    return 'a'",
        "described": '"""Module."""\ndef f():\n    """Function."""\n    return "a"  # why',
        "changed": "def f():\n    return 'b'",
    }
    for name, code in versions.items():
        (tmp_path / f"{name}.py").write_text(code)
    plain, described, changed = (sources.code_digest(frozenset([name])) for name in versions)
    assert plain == described != changed


def test_relative_imports_and_packages_are_followed(tmp_path, monkeypatch):
    modules = {
        "mine/method.py": "from . import sibling\nfrom .base import Base as Parent\n"
        "class Method(Parent):\n    own: int",
        "mine/sibling.py": "from ..shared import helper",
        "mine/base.py": "class Base:\n    inherited: int",
        "mine/unused.py": "",
        "shared/__init__.py": "from .inner import helper",
        "shared/inner.py": "",
    }
    for name, code in modules.items():
        (tmp_path / "relative" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "relative" / name).write_text(code)
    monkeypatch.setattr(sources, "ROOT", tmp_path)
    assert sources.imported_modules(["absent", "relative.mine.method"]) == [
        f"relative.{name}"
        for name in ("mine.base", "mine.method", "mine.sibling", "shared", "shared.inner")
    ]
    assert sources.class_fields("relative.mine.method.Method") == ["inherited", "own"]

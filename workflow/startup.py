"""What happens before the first job: choose the scale, check the config, share out the machine.

`workflow` is the object that Snakemake gives a Snakefile.
"""

import atexit
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from causalconcept.errors import InputError
from workflow import RESULTS, ROOT
from workflow.benchmark import STAGES, load_config
from workflow.config.fields import Json
from workflow.config.loading import SCALES
from workflow.config.schema import Config
from workflow.data.locations import lacking_offline
from workflow.jobs import machine, recovery
from workflow.jobs.gpu_sharing import GPUS_VARIABLE
from workflow.jobs.job import ON_NODE_VARIABLE
from workflow.stages import Plan

SCALE_VARIABLE = "CAUSALCONCEPT_SCALE"
CPU_SCALE_MB = 8000
# Jobs may plan on this much memory for each core, and for no fewer than two.
MEMORY_MB_PER_CORE = 3750
USABLE_MEMORY_SHARE = 0.9


@contextmanager
def as_sentence() -> Iterator[None]:
    """Stop on an `InputError` with its message alone, where Snakemake would add a traceback."""
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        raise SystemExit(1) from None


def prepare(overrides: Json, workflow: Any) -> Plan:
    _set_environment(workflow)
    with as_sentence():
        if workflow.is_main_process:
            gpus = _share_machine(workflow)
            # Each job on a cluster reads the Snakefile again, on other hardware.
            os.environ[SCALE_VARIABLE] = str(overrides.get("scale") or _choose(overrides, gpus))
        scale = overrides.get("scale") or os.environ[SCALE_VARIABLE]
        plan = Plan(load_config(scale, overrides), STAGES)
    if workflow.is_main_process and not workflow.output_settings.dryrun:
        recovery.begin_run(run := (RESULTS / plan.config.scale).absolute())
        # Snakemake calls neither `onsuccess` nor `onerror` when it has nothing to do.
        atexit.register(_finish, workflow, run, plan.config)
    return plan


def choose_scale(overrides: Json, gpus: list[str]) -> tuple[str, str]:
    """Return the largest scale that this machine can run, and why. It asks no server."""
    records = [folder for scale in SCALES if (folder := RESULTS / scale / "records").is_dir()]
    # Snakemake tells the targets only after it has read the Snakefile.
    if records and "publish" in sys.argv:
        return max(records, key=lambda folder: folder.stat().st_mtime).parent.name, "as it ran last"
    scale = "paper" if gpus else "cpu"
    if machine.memory_mb() < CPU_SCALE_MB:
        return "smoke", f"because there is under {CPU_SCALE_MB // 1000} GB of memory"
    if lacking := lacking_offline(load_config(scale, overrides)):
        return "smoke", f"because HF_HUB_OFFLINE is set and {lacking} is not on this machine"
    return scale, f"because there is {'a' if gpus else 'no'} GPU"


def on_start(workflow: Any) -> None:
    if workflow.local_exec:
        # No flag does this. With the limit, each job adds a timer until the scheduler fills a core.
        workflow.scheduler.job_rate_limiter = None
    else:
        recovery.CLUSTER_MARK.touch()
        atexit.register(recovery.CLUSTER_MARK.absolute().unlink, missing_ok=True)


def _finish(workflow: Any, run: Path, config: Config) -> None:
    """Bring the page up to date, if Snakemake was asked to build something."""
    if workflow.scheduler and set(workflow.dag_settings.targets) != {"publish"}:
        # Imported here, as a dry run has no use for pandas.
        from workflow.report.building import Report
        from workflow.report.page import refresh_page

        refresh_page(Report(run, STAGES), config)


def _choose(overrides: Json, gpus: list[str]) -> str:
    scale, reason = choose_scale(overrides, gpus)
    print(f"No scale was given, so jobs run at scale={scale}, {reason}.", file=sys.stderr)
    return scale


def _share_machine(workflow: Any) -> list[str]:
    """Cap the jobs by what is really there, and return the GPUs that they may use.

    `--cores 8` alone would start eight jobs on two cores. The caps have names of their own, and
    the scope "local", so that they neither hold back nor shrink the jobs on a cluster.
    """
    asked = workflow.global_resources
    most = asked["gpu"].value if "gpu" in asked else None
    found = [] if most == 0 else list(machine.gpus().items())[:most]
    gpus = {gpu: max(1, int(USABLE_MEMORY_SHARE * size / 1000)) for gpu, size in found}
    usable = int(USABLE_MEMORY_SHARE * machine.memory_mb())
    memory = min(MEMORY_MB_PER_CORE * max(2, machine.cores()), usable)
    caps = {
        "real_cores": machine.cores(),
        "real_memory": usable if "mem_mb" in asked else memory,
        "real_gpu_gb": sum(gpus.values()),
    }
    workflow.resourcescope(**dict.fromkeys(caps, "local"))
    for name, cap in caps.items():
        if name not in asked:
            workflow.register_resource(name, cap)
    os.environ[GPUS_VARIABLE] = json.dumps(gpus)
    if most == 0:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return list(gpus)


def _set_environment(workflow: Any) -> None:
    if workflow.remote_exec:
        # A cluster shares out its own GPUs.
        os.environ |= {ON_NODE_VARIABLE: "1", GPUS_VARIABLE: ""}
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])
    )
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    # Otherwise transformers fetches kernels from the hub, and results depend on what it found.
    os.environ["USE_HUB_KERNELS"] = "0"

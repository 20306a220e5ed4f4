"""What happens before the first job: choose the scale, check the settings, share the machine."""

import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any

from snakemake.cli import parse_args

from causalconcept.errors import InputError
from workflow import availability, machine, recovery
from workflow.job import GPUS_VARIABLE, ON_NODE_VARIABLE
from workflow.plan import Plan
from workflow.records import read_record
from workflow.settings import Settings, load_settings
from workflow.sources import ROOT
from workflow.stages import STAGES, Stage

# Jobs may plan on this much memory for each core, which is 8 GB on two cores.
MEMORY_MB_PER_CORE = 3750
LEAST_MEMORY_MB = 7500


@contextmanager
def _as_sentence() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        raise SystemExit(1) from None


def only_publishing() -> bool:
    # Snakemake does not tell a Snakefile its targets while it is being read.
    return {"publish", "all", *STAGES} & set(sys.argv) == {"publish"}


def wanted_stages(settings: Settings, out: str) -> list[str]:
    """The stages of the report: those asked for, and those already built with these settings."""
    asked = STAGES.keys() & set(sys.argv)
    if not asked or "all" in sys.argv:
        return list(STAGES)

    def built(stage: Stage) -> bool:
        plan = Path(out, "records", f"{stage.plan}.json")
        finished = plan.is_file() and Path(out, stage.last_output).is_file()
        return finished and read_record(plan)["settings"] == stage.settings(settings)

    with _as_sentence():
        return [name for name, stage in STAGES.items() if name in asked or built(stage)]


def prepare(overrides: Settings, workflow: Any) -> Plan:
    with _as_sentence():
        if "scale" in overrides:
            scale = overrides["scale"]
        else:
            # Checked first, so that a mistyped call does not fix the choice for later ones.
            load_settings("smoke", overrides)
            scale, reason = (
                (availability.last_finished_scale(), "the run that finished last")
                if only_publishing()
                else availability.choose_scale(overrides)
            )
            print(f"Using scale={scale}, {reason}.", file=sys.stderr)
        settings = load_settings(scale, overrides)
        availability.check_files(settings)
        availability.answer_files(settings)
    _set_environment(workflow)
    executor, dry = _executor()
    # A cluster shares out its own cores and GPUs, and its jobs outlive a run that is killed.
    if local := workflow.is_main_process and executor in (None, "local", "dryrun", "touch"):
        _share_machine(workflow)
    recovery.begin_run(availability.RESULTS / scale, unlock=local and not dry)
    return Plan(settings)


def _executor() -> tuple[str | None, bool]:
    """And whether it is a dry run. Snakemake settles both only after it has read the Snakefile."""
    with suppress(SystemExit), redirect_stderr(io.StringIO()):
        _, arguments = parse_args(sys.argv[1:])
        return arguments.executor, arguments.dryrun
    return None, False


def decided(workflow: Any, name: str, decide: Callable[[], Any]) -> Any:
    """Each job on a cluster reads the Snakefile again, without the targets and perhaps offline."""
    variable = f"CAUSALCONCEPT_{name}"
    if workflow.is_main_process:
        os.environ[variable] = json.dumps(decide())
    return json.loads(os.environ[variable])


def check_before_jobs(plan: Plan, out: str, stages: list[str]) -> None:
    """The checks that need the network, so a dry or finished run does not wait for them."""
    if only_publishing():
        return
    work, texts = Path(out) / "work", (plan.sentiment, plan.topic)
    done = [name for name in texts if (work / "data" / name).is_dir()]
    done += [
        model
        for model in plan.settings["models"]
        if all((work / "classifiers" / f"{name}-{model}").is_dir() for name in texts)
    ]
    if "evidence" not in stages or (work / "classifiers" / "shortcut-encoder").is_dir():
        done.append("encoder")
    done += [
        model
        for model in plan.settings["socrat"]["models"]
        if "socrat" not in stages or (work / "sequence_models" / model).is_dir()
    ]
    with _as_sentence():
        availability.check_downloads(plan.settings, done)


def lift_rate_limit(workflow: Any) -> None:
    """No flag does this. With the limit, each job adds a timer until the scheduler fills a core."""
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None


def _share_machine(workflow: Any) -> None:
    """Cap the jobs by what is really there: `--cores 8` alone would start eight on two cores."""
    memory = min(MEMORY_MB_PER_CORE * machine.cores(), int(900 * machine.memory_gb()))
    caps = {
        "real_cores": machine.cores(),
        "mem_mb": max(memory, LEAST_MEMORY_MB),
        "gpu": len(machine.gpus()),
    }
    for name, cap in caps.items():
        if name not in workflow.global_resources:
            workflow.register_resource(name, cap)
    os.environ[GPUS_VARIABLE] = ",".join(machine.gpus())


def _set_environment(workflow: Any) -> None:
    os.environ[GPUS_VARIABLE] = ""
    if workflow.remote_exec:
        os.environ[ON_NODE_VARIABLE] = "1"
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])
    )
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    # Otherwise transformers fetches kernels from the hub, and results depend on what it found.
    os.environ["USE_HUB_KERNELS"] = "0"

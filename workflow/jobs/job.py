"""What every job does around its work: log, take a GPU, and write its record."""

import logging
import os
import platform
import resource
import shutil
import sys
import time
import traceback
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

from causalconcept import __version__
from causalconcept.errors import InputError, is_disk_full, is_out_of_memory
from workflow import import_name
from workflow.jobs import integrity
from workflow.jobs.gpu_sharing import WHOLE_GPU, planned_gb, room_on_gpu, shared_gpus
from workflow.jobs.records import write_record

ON_NODE_VARIABLE = "CAUSALCONCEPT_ON_NODE"
# The exit status of a job that ran out of memory on a GPU that it shared.
RETRY_ALONE = 75
FINGERPRINT = "fingerprint.txt"
_PACKAGES = {
    "torch": "torch",
    "transformers": "transformers",
    "tokenizers": "tokenizers",
    "datasets": "datasets",
    "numpy": "numpy",
    "pandas": "pandas",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "pythae": "pythae",
    "gensim": "gensim",
}


class Job:
    """What a job's function is called with. Its `values` go to the rule's output `record`."""

    def __init__(self, rule: SimpleNamespace) -> None:
        self.input, self.output = rule.input, rule.output
        self.settings: dict[str, Any] = rule.settings
        self.code: str = rule.code  # a digest of the source that it runs
        self.values: dict[str, Any] = getattr(rule, "values", {})
        self.hardware = {"machine": platform.machine(), "threads": rule.threads}
        log = Path(rule.log)
        self.run = log.parent.parent
        # It outlives a job that is stopped, and is removed when the job succeeds.
        self.scratch = self.run / "work" / "unfinished" / log.stem


def record_only(job: Job) -> None:
    """The function of a job whose `values` are given with its settings, as a plan's are."""


def execute(rule: SimpleNamespace) -> None:
    """Run a job in this process, and exit with a sentence if it fails."""
    log, gb = Path(rule.log), rule.gpu_gb
    console, job = _redirect_output(log), Job(rule)
    try:
        integrity.check(_paths(job.input))
        with ExitStack() as held:
            if gb and shared_gpus():
                held.enter_context(room_on_gpu(gb))
            elif ON_NODE_VARIABLE not in os.environ:
                # Any GPU that is there is either unusable or shared out among other jobs.
                os.environ["CUDA_VISIBLE_DEVICES"] = ""
            function = import_name(rule.function)
            started = datetime.now(UTC).isoformat(timespec="milliseconds")
            clock = time.perf_counter()
            function(job)
        seconds = time.perf_counter() - clock
        integrity.seal(_paths(job.output), log.stem, started)
        if path := job.output.get("record"):
            write_record(path, _record(job, log.stem, started, seconds))
        shutil.rmtree(job.scratch, ignore_errors=True)
        print(f"Finished in {seconds:.1f} s.")
    except Exception as error:
        if gb and gb < planned_gb(WHOLE_GPU) and is_out_of_memory(error):
            print(f"{log.stem}: memory ran out, so it starts again alone on a GPU", file=console)
            console.flush()
            sys.exit(RETRY_ALONE)
        # The console comes first, as the log may be on the disk that is full.
        print(sentence := _sentence(error, log), file=console, flush=True)
        with suppress(OSError):
            print(sentence if isinstance(error, InputError) else traceback.format_exc(), flush=True)
        sys.exit(1)


def raise_if_out_of_memory(error: BaseException | None) -> None:
    """Raise the lack of memory that `error` is or came from, as that is no result of a method."""
    seen = []
    while error is not None and error not in seen:
        if is_out_of_memory(error):
            raise error
        seen.append(error)
        error = error.__cause__ or error.__context__


def _sentence(error: Exception, log: Path) -> str:
    if isinstance(error, InputError):
        return f"Error: {error}"
    if is_disk_full(error):
        return f"Error: The disk is full, so {log.stem} stopped; free some space and run again."
    if is_out_of_memory(error):
        return (
            f"Error: Memory ran out, so {log.stem} stopped; run fewer jobs at once (--cores 1), "
            "or, if the GPU is too small, run on the CPU (--resources gpu=0)."
        )
    return f"{log.stem} failed with {error!r}; see {log}."


def _paths(files: Any) -> list[Path]:
    """Of a rule's named inputs or outputs."""
    named = ([entry] if isinstance(entry, str) else entry for _, entry in files.items())
    return [Path(file) for some in named for file in some]


def _redirect_output(log: Path) -> TextIO:
    """Send all output to the log, and progress to the console as well. Returns the console."""
    console = os.fdopen(os.dup(sys.stderr.fileno()), "w")
    with log.open("w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    logger = logging.getLogger("causalconcept")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    for destination in (sys.stderr, console):
        handler = logging.StreamHandler(destination)
        handler.setFormatter(logging.Formatter(f"{log.stem}: %(message)s"))
        logger.addHandler(handler)
    return console


def peak_host_memory_mb() -> int:
    # The peak comes in bytes on macOS and in KiB elsewhere.
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit // 10**6


def _record(job: Job, name: str, started: str, seconds: float) -> dict[str, Any]:
    data = job.input.get("data") or job.output.get("data")
    used = {name: version(name) for module, name in _PACKAGES.items() if module in sys.modules}
    return {
        "job": name,
        "settings": job.settings,
        "code": job.code,
        "inputs": integrity.producers(_paths(job.input), job.run / "records"),
        "fingerprint": (Path(data) / FINGERPRINT).read_text() if data else None,
        "versions": {"python": platform.python_version(), "causalconcept": __version__, **used},
        "hardware": job.hardware,
        "started": started,
        "seconds": round(seconds, 3),
        "processor_seconds": round(time.process_time(), 3),
        "peak_memory_mb": peak_host_memory_mb(),
        "values": job.values,
    }

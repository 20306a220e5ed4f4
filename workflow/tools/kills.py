"""Kill the smoke run at random points, and check that it resumes to the same values."""

import os
import random
import shutil
import signal
import tempfile
import time
from pathlib import Path

import psutil

from workflow.tools.harness import LOG, finish, measures, records, start

# With one thread for each job, sums have the same order whatever the cores.
OPTIONS = ("--max-threads", "1", "--cores")
# After a kill, a job that is not forked runs to its end.
GRACE_SECONDS = 60


def run(target: str, kills: int, seed: int) -> None:
    """Kill one run repeatedly. After each kill, run a copy of it to the end."""
    rng, scratch = random.Random(seed), Path(tempfile.mkdtemp(prefix="kills-")).resolve()
    reference, killed, copy = scratch / "reference", scratch / "killed", scratch / "copy"
    finish(reference, start(reference, target, *OPTIONS, "8"))
    expected, total, resumed = measures(reference), len(records(reference)), 0
    # Training at smoke scale ends before the usual first checkpoint.
    os.environ["CAUSALCONCEPT_CHECKPOINT_SECONDS"] = "0.5"
    for number, jobs in enumerate(sorted(rng.sample(range(total - 3), kills)), 1):
        _kill(killed, target, jobs, delay=rng.uniform(0, 3), whole_group=bool(number % 3))
        shutil.copytree(killed, copy)
        cores = rng.choice([2, 8, 8, 1]) if number > kills // 2 else 8
        resumed += finish(copy, start(copy, target, *OPTIONS, str(cores))).count("from step")
        if not measures(copy).equals(expected):
            raise SystemExit(f"Values differ after kill {number}; compare {reference} and {copy}.")
        print(
            f"Kill {number}, after {len(records(killed))} of {total} jobs: with --cores {cores}, "
            f"all {len(expected):,} values are equal. Checkpoints resumed so far: {resumed}.",
            flush=True,
        )
        shutil.rmtree(copy)
    shutil.rmtree(scratch)
    if not resumed:
        raise SystemExit("No training resumed from a checkpoint; try another --seed.")


def _kill(folder: Path, target: str, jobs: int, delay: float, whole_group: bool) -> None:
    process, log = start(folder, target, *OPTIONS, "8"), folder / LOG
    while process.poll() is None and (
        "Execute" not in log.read_text() or len(records(folder)) < jobs
    ):
        time.sleep(0.2)
    time.sleep(delay)
    if process.poll() is not None:
        raise SystemExit(f"The run ended before the kill:\n{log.read_text()[-3000:]}")
    (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
    process.wait()
    deadline = time.monotonic() + GRACE_SECONDS
    while any(other.info["cwd"] == str(folder) for other in psutil.process_iter(["cwd"])):
        if time.monotonic() > deadline:
            raise SystemExit(f"Jobs in {folder} outlived the run that was killed.")
        time.sleep(0.2)

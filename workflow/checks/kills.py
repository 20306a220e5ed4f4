"""Kill the smoke run at random points, and check that it still ends with the same values.

python -m workflow.checks.kills [KILLS [SEED]]
"""

import os
import random
import re
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import psutil

from workflow.checks.runs import CONSOLE, finish, smoke_values, start
from workflow.jobs.checkpointing import SECONDS_VARIABLE

_POLL_SECONDS = 0.2
_LONGEST_WAIT = 3
# A job that is not forked, such as a table's, is left to finish.
_SECONDS_TO_END = 60


def command(cores: int) -> list[str]:
    # One thread a job, so that the order of every sum is the same whatever the cores.
    return ["all", "--cores", str(cores), "--max-threads", "1", "--config", "scale=smoke"]


def finished_jobs(folder: Path) -> int:
    return len(list(folder.glob("results/smoke/records/*.json")))


def kill_after(folder: Path, jobs: int, wait: float, whole: bool) -> None:
    run = start(folder, *command(8))
    while run.poll() is None and not (
        "Execute" in (folder / CONSOLE).read_text() and finished_jobs(folder) >= jobs
    ):
        time.sleep(_POLL_SECONDS)
    time.sleep(wait)
    if run.poll() is not None:
        raise SystemExit(f"The run ended by itself:\n{(folder / CONSOLE).read_text()[-3000:]}")
    (os.killpg if whole else os.kill)(run.pid, signal.SIGKILL)
    run.wait()
    deadline = time.monotonic() + _SECONDS_TO_END
    while _is_at_work(folder):
        if time.monotonic() > deadline:
            raise SystemExit(f"Jobs in {folder} have outlived the run that was killed.")
        time.sleep(_POLL_SECONDS)


def _is_at_work(folder: Path) -> bool:
    return any(
        process.info["cwd"] == str(folder.resolve()) for process in psutil.process_iter(["cwd"])
    )


def check(kills: int = 10, seed: int = 0) -> None:
    """One run is killed again and again, and after each kill a copy of it is run to the end."""
    generator, scratch = random.Random(seed), Path(tempfile.mkdtemp(prefix="kills-"))
    calm, killed, copy = scratch / "calm", scratch / "killed", scratch / "copy"
    finish(calm, *command(8))
    wanted, total = smoke_values(calm), finished_jobs(calm)
    # The smoke scale's training is too short for the usual interval.
    os.environ[SECONDS_VARIABLE], ever_resumed = "0.5", 0
    for number, jobs in enumerate(sorted(generator.sample(range(total - 3), kills)), 1):
        kill_after(killed, jobs, generator.uniform(0, _LONGEST_WAIT), whole=bool(number % 3))
        shutil.copytree(killed, copy)
        cores = generator.choice([2, 8, 8, 1]) if number > kills // 2 else 8
        resumed = len(re.findall("going on from step", finish(copy, *command(cores))))
        ever_resumed += resumed
        if not smoke_values(copy).equals(wanted):
            raise SystemExit(f"The values differ after kill {number}; compare {calm} and {copy}.")
        print(
            f"Kill {number}, after {finished_jobs(killed)} of {total} jobs: with --cores {cores}, "
            f"all {len(wanted):,} values are the same. Trainings resumed: {resumed}.",
            flush=True,
        )
        shutil.rmtree(copy)
    shutil.rmtree(scratch)
    if not ever_resumed:
        raise SystemExit("No training went on from a checkpoint; try another seed.")


if __name__ == "__main__":
    check(*map(int, sys.argv[1:]))

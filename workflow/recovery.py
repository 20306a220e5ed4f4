"""Clearing up after a run that was killed."""

import fcntl
import shutil
from pathlib import Path
from typing import IO

_STATE = Path(".snakemake")
# Held until the process ends, however it does.
_held: list[IO[str]] = []


def begin_run(out: Path, unlock: bool) -> None:
    """With `unlock`, remove what killed runs left, unless another run is live in this folder.

    Snakemake's own locks are plain files, which outlive their run.
    """
    _STATE.mkdir(exist_ok=True)
    _held.append(live := (_STATE / "live.lock").open("w"))
    try:
        fcntl.flock(live, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        pass
    except OSError:
        # This file system has no locks, so nothing can be known.
        return
    else:
        for stale in (_STATE / "locks", *out.rglob(".partial-*")) if unlock else ():
            shutil.rmtree(stale, ignore_errors=True)
    fcntl.flock(live, fcntl.LOCK_SH)

"""Clearing up after a run that was killed. Snakemake's own locks are files that outlive it."""

import fcntl
import shutil
from pathlib import Path
from typing import IO

_STATE = Path(".snakemake")
# It stays behind if a run on a cluster is killed, whose jobs then go on.
CLUSTER_MARK = _STATE / "jobs-on-cluster"
# Held until the process ends, however it does.
_held: list[IO[str]] = []


def begin_run(out: Path) -> None:
    """Remove dead runs' locks and half-written files, unless any job may still be at work."""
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
        for stale in () if CLUSTER_MARK.exists() else (_STATE / "locks", *out.rglob(".partial-*")):
            shutil.rmtree(stale, ignore_errors=True)
    fcntl.flock(live, fcntl.LOCK_SH)

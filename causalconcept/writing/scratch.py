"""Temporary folders for staging files, locked so that those of killed runs can be cleaned up."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PREFIX, SUFFIX = ".partial-", ".causalconcept"
# This marker means that an atomic swap is under way, so the folder must not be removed.
IN_USE = ".in-use"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new folder in `parent`, locked while it is in use and removed afterwards."""
    while True:
        scratch = Path(tempfile.mkdtemp(SUFFIX, PREFIX, parent))
        try:
            with lock(scratch, wait=True):
                # Another run may have cleared it before it was locked.
                if scratch.is_dir():
                    yield scratch
                    return
        finally:
            _remove(scratch)


def scratch_folders(parent: Path) -> list[Path]:
    found = parent.glob(f"{PREFIX}*{SUFFIX}")
    return [path for path in found if path.is_dir() and not path.is_symlink()]


def clear_abandoned(parent: Path) -> None:
    """Remove the scratch folders that no live run holds."""
    for scratch in scratch_folders(parent):
        with lock(scratch, wait=False) as abandoned:
            if abandoned:
                _remove(scratch)


def _remove(scratch: Path) -> None:
    if not os.path.lexists(scratch / IN_USE):
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def lock(folder: Path, wait: bool) -> Iterator[bool]:
    """Take an exclusive `flock`, and yield whether that worked. A process's exit releases it."""
    with ExitStack() as stack:
        locked = False
        if sys.platform != "win32":
            import fcntl

            # Without file locks, no folder counts as abandoned.
            with suppress(OSError):
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                locked = True
        yield locked

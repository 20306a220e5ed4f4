"""The folders in which files are drafted, and the locks that show whether their run is alive."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PREFIX, SUFFIX = ".partial-", ".causalconcept"
# While a scratch folder has this entry, a result depends on the folder.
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
    """Yield whether the lock was had. The system frees it however its process ends."""
    with ExitStack() as stack:
        locked = False
        if sys.platform != "win32":
            import fcntl

            # Where a file system has no locks, nothing can be known, and nothing is cleared.
            with suppress(OSError):
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                locked = True
        yield locked

"""The folders in which files are drafted, and clearing those that a killed run left."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PREFIX, _SUFFIX = ".partial-", ".causalconcept"
# Folders of the first release have no suffix, and are known by what `write_together` put there.
_DRAFT = re.compile(r"\d+(\.old)?")


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new folder in `parent`, locked while it is in use and removed afterwards."""
    while True:
        scratch = Path(tempfile.mkdtemp(_SUFFIX, _PREFIX, parent))
        try:
            with _lock(scratch, wait=True):
                # Another run may have cleared it before it was locked.
                if scratch.is_dir():
                    yield scratch
                    return
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def clear_abandoned(folder: Path, replaced: Collection[str] = ()) -> None:
    """Remove the scratch folders that no live run holds, and nothing of the user's.

    Args:
        folder: Where they lie.
        replaced: The files that were just written anew. Without any, a scratch folder stays if it
            holds an earlier result, as it does after a kill between two renames.
    """
    for scratch in folder.glob(f"{_PREFIX}*"):
        if scratch.is_symlink() or not scratch.is_dir():
            continue
        with suppress(OSError), _lock(scratch, wait=False) as abandoned:
            names = [entry.name for entry in scratch.iterdir()]
            drafts = all(_DRAFT.fullmatch(name) or name in replaced for name in names)
            needed = not replaced and any(name.endswith(".old") for name in names)
            if abandoned and (drafts or scratch.name.endswith(_SUFFIX)) and not needed:
                shutil.rmtree(scratch)


@contextmanager
def _lock(folder: Path, wait: bool) -> Iterator[bool]:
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

"""Replacing several files of a folder atomically.

A rename swaps one name, so the files briefly become symbolic links through one further link:

    report.html -> SCRATCH/current/report.html        current -> old, and then -> new

Renaming `next` over `current` is the commit. The links are then replaced by the files that they
lead to. Wherever a run is killed, the names give either all old files or all new ones.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from causalconcept.writing.scratch import IN_USE, scratch_folders

NEW, _OLD, _CURRENT, _NEXT = "new", "old", "current", "next"


def swap(scratch: Path, names: Sequence[str]) -> None:
    """Replace each of `names` in the parent folder by its file in `scratch/new`, or remove it.

    The caller must hold the parent's lock.
    """
    try:
        (scratch / _CURRENT).symlink_to(_OLD, target_is_directory=True)
        (scratch / _NEXT).symlink_to(NEW, target_is_directory=True)
        linked = True
    except OSError:  # FAT and some mounted drives have no links
        (scratch / _NEXT).touch()
        linked = False
    (scratch / "names").write_text(json.dumps(names))
    try:
        (scratch / IN_USE).touch()
        for name in names:
            _set_aside(scratch, name, linked)
        (scratch / _NEXT).replace(scratch / _CURRENT)
        _settle(scratch)
    except BaseException:
        _settle(scratch)
        raise


def recover(folder: Path) -> None:
    """Complete or roll back a swap that was killed. The caller must hold the folder's lock."""
    for scratch in scratch_folders(folder):
        if (scratch / IN_USE).is_file():
            _settle(scratch)


def _set_aside(scratch: Path, name: str, linked: bool) -> None:
    """Back up the old file, and put a link through `current` in its place."""
    final, kept = scratch.parent / name, scratch / _OLD / name
    for path in (final, kept):
        path.parent.mkdir(parents=True, exist_ok=True)
    if final.exists():
        try:
            kept.hardlink_to(final)
        except OSError:
            final.replace(kept)
    if linked:
        (scratch / "link").symlink_to(os.path.relpath(scratch / _CURRENT / name, final.parent))
        (scratch / "link").replace(final)
    else:
        final.unlink(missing_ok=True)


def _settle(scratch: Path) -> None:
    """Replace the links by the files of the current side. This is idempotent."""
    folder, side = scratch.parent, _OLD if os.path.lexists(scratch / _NEXT) else NEW
    for name in json.loads((scratch / "names").read_text()):
        final, source = folder / name, scratch / side / name
        is_link = final.is_symlink() and scratch.name in final.readlink().parts
        if not final.parent.resolve().is_relative_to(folder.resolve()):
            continue
        if source.exists() and (is_link or not os.path.lexists(final)):
            final.parent.mkdir(parents=True, exist_ok=True)
            source.replace(final)
        elif is_link:
            final.unlink()
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it stays unless it is empty
                (folder / parent).rmdir()
    (scratch / IN_USE).unlink(missing_ok=True)

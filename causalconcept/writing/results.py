"""Writing a result of several files into a user's folder as one transaction."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from causalconcept.writing import atomic_swap
from causalconcept.writing.destinations import (
    MANIFEST,
    check_replaceable,
    digest,
    files_in,
    read_manifest,
)
from causalconcept.writing.files import json_bytes
from causalconcept.writing.scratch import clear_abandoned, lock, scratch_folder


def check_folder(folder: Path, outputs: Collection[str]) -> None:
    """Recover from killed runs, and refuse a folder in which the outputs cannot be replaced.

    Args:
        folder: The output folder.
        outputs: The files and subfolders that will be written in it.
    """
    with lock(folder, wait=True):
        atomic_swap.recover(folder)
        clear_abandoned(folder)
        check_replaceable(folder, outputs)


@contextmanager
def staged_folder(folder: Path, outputs: Collection[str]) -> Iterator[Path]:
    """Yield a staging folder, whose outputs replace those in `folder` if the block succeeds.

    Args:
        folder: The output folder.
        outputs: The files and subfolders to replace. One that the block does not write is removed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder) as scratch:
        (staging := scratch / atomic_swap.NEW).mkdir()
        yield staging
        new = {name: _flushed_digest(staging / name) for name in files_in(staging, outputs)}
        with lock(folder, wait=True):
            atomic_swap.recover(folder)
            check_replaceable(folder, outputs, new)
            old = list(files_in(folder, outputs))
            kept = {
                name: sha256 for name, sha256 in read_manifest(folder).items() if name not in old
            }
            (staging / MANIFEST).write_bytes(json_bytes({"files": kept | new}))
            atomic_swap.swap(scratch, sorted({MANIFEST, *old, *new}))
    clear_abandoned(folder)


def write_together(
    folder: Path, files: Mapping[str, Iterable[bytes]], replacing: Collection[str] = ()
) -> None:
    """Write several files, so that either all of them or none are replaced.

    Args:
        folder: The output folder.
        files: Each file's content in chunks, by its relative path.
        replacing: Other files of an earlier result, which are removed.
    """
    with staged_folder(folder, list(dict.fromkeys([*files, *replacing]))) as draft:
        for name, chunks in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            with (draft / name).open("wb") as file:
                file.writelines(chunks)


def _flushed_digest(file: Path) -> str:
    with file.open("r+b") as opened:
        # Some file systems report a full disk only now.
        os.fsync(opened.fileno())
    return digest(file)

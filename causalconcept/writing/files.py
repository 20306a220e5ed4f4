"""Writing files so that a reader never finds half of one."""

import errno
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from causalconcept.writing.scratch import clear_abandoned, scratch_folder


@contextmanager
def atomic(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it replaces `target` if the block succeeds."""
    final = Path(target)
    final.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(final.parent) as scratch:
        draft = scratch / final.name
        yield draft
        if final.is_dir():
            # A rename cannot replace a folder that has files in it.
            final.rename(scratch / f"{final.name}.old")
        draft.replace(final)


def write_text(target: str | os.PathLike[str], text: str) -> None:
    with atomic(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def json_bytes(content: object) -> bytes:
    return json.dumps(content, indent=1, ensure_ascii=False).encode()


def write_together(folder: Path, files: Mapping[str, Iterable[bytes]]) -> None:
    """Write all of these files into `folder`, or else leave it as it was."""
    folder.mkdir(parents=True, exist_ok=True)
    clear_abandoned(folder)
    with scratch_folder(folder) as scratch:
        moves = []
        for number, (name, chunks) in enumerate(files.items()):
            draft, final = Path(scratch, str(number)), folder / name
            if final.is_dir():
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(final))
            with draft.open("wb") as file:
                file.writelines(chunks)
                file.flush()
                # Some file systems report a full disk only now.
                os.fsync(file.fileno())
            moves += [(final, draft.with_suffix(".old"))] * final.exists() + [(draft, final)]
        _move_all(moves)
    clear_abandoned(folder, replaced={Path(name).parts[0] for name in files})


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(exist_ok=True)
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise

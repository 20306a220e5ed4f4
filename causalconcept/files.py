"""Writing files so that a reader never finds half of one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it replaces `target` if the block succeeds."""
    final = Path(target)
    final.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=final.parent))
    try:
        draft = scratch / final.name
        yield draft
        if final.is_dir():
            # A rename cannot replace a folder that has files in it.
            final.rename(scratch / f"{final.name}.old")
        draft.replace(final)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(target: str | os.PathLike[str], text: str) -> None:
    with atomic(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="")

"""Writing files so that a reader never finds half of one."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from causalconcept.writing.scratch import scratch_folder


@contextmanager
def atomic(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it replaces `target` if the block succeeds."""
    final = Path(target)
    final.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(final.parent) as scratch:
        draft = scratch / final.name
        yield draft
        old = scratch / f"{final.name}.old"
        try:
            if final.is_dir():
                # A rename cannot replace a folder that has files in it.
                final.rename(old)
            draft.replace(final)
        finally:
            if old.exists() and not final.exists():
                old.rename(final)


def write_text(target: str | os.PathLike[str], text: str) -> None:
    with atomic(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def json_bytes(content: object) -> bytes:
    return json.dumps(content, indent=1, ensure_ascii=False).encode()

"""Writing single files atomically."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from causalconcept.writing.scratch import scratch_folder


@contextmanager
def atomic(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which replaces `target` if the block succeeds.

    Args:
        target: The file or folder to write. Its parents are created.
    """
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
    """Write a UTF-8 file atomically.

    Args:
        target: The file.
        text: Its content.
    """
    with atomic(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def json_bytes(content: object) -> bytes:
    """Serialise as indented UTF-8 JSON.

    Args:
        content: JSON data.
    """
    return json.dumps(content, indent=1, ensure_ascii=False).encode()

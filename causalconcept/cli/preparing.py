"""What the commands do before they load a model: check --out, and silence library logs."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from causalconcept.errors import InputError
from causalconcept.writing.destinations import check_inputs_kept
from causalconcept.writing.results import check_folder


def prepare_out(out: Path, outputs: Collection[str], inputs: Iterable[str] = ()) -> None:
    """Refuse an output folder that is not writable, or in which a file would be lost.

    Args:
        out: The folder.
        outputs: The files and subfolders that the command will write.
        inputs: The command's input paths, which must not be overwritten.
    """
    nearest = next(path for path in (out, *out.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        kind = "file" if nearest.exists() else "broken link"
        raise InputError(f"{nearest} is a {kind}; give a folder as --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You may not write in {nearest}; choose another --out.")
    check_inputs_kept(out, outputs, inputs)
    check_folder(out, outputs)


def quieten_libraries() -> None:
    """Silence transformers' loading logs, which would bury our own warnings."""
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    from transformers.utils import logging as logging

    logging.set_verbosity_error()
    if not os.isatty(2):
        logging.disable_progress_bar()

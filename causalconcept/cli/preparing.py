"""What the commands do before they load a model."""

import os
from pathlib import Path

from causalconcept.errors import InputError
from causalconcept.writing.scratch import clear_abandoned


def prepare_out(out: Path) -> None:
    """Check that results can be written there, and clear what killed runs left."""
    nearest = next(path for path in (out, *out.resolve().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file; give a folder as --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You may not write in {nearest}; choose another --out.")
    clear_abandoned(out)


def quieten_libraries() -> None:
    """Their notes on loading would bury ours, which cover what matters in them."""
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    from transformers.utils import logging as theirs

    theirs.set_verbosity_error()
    if not os.isatty(2):
        theirs.disable_progress_bar()

"""What the commands do before they load a model."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from causalconcept.errors import InputError
from causalconcept.writing.destinations import check_inputs_kept
from causalconcept.writing.results import check_folder


def prepare_out(out: Path, outputs: Collection[str], inputs: Iterable[str] = ()) -> None:
    """Check that `outputs` can be written there without the loss of any file."""
    nearest = next(path for path in (out, *out.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        kind = "file" if nearest.exists() else "broken link"
        raise InputError(f"{nearest} is a {kind}; give a folder as --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You may not write in {nearest}; choose another --out.")
    check_inputs_kept(out, outputs, inputs)
    check_folder(out, outputs)


def quieten_libraries() -> None:
    """Their notes on loading would bury ours, which cover what matters in them."""
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    from transformers.utils import logging as theirs

    theirs.set_verbosity_error()
    if not os.isatty(2):
        theirs.disable_progress_bar()

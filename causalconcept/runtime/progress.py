"""Progress reporting: a bar on a terminal, and otherwise periodic log lines."""

import io
import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
logger = logging.getLogger("causalconcept")
SECONDS_BETWEEN_LINES = 30


class _LogLines(io.StringIO):
    last = ""

    def write(self, text: str) -> int:
        # tqdm draws its last state again as it closes.
        if text.strip() not in ("", self.last):
            self.last = text.strip()
            logger.info(self.last)
        return len(text)


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Iterate with progress reporting.

    Args:
        items: What to iterate over.
        label: The name of the bar.
        total: The number of items, if they have no length.
    """
    if sys.stderr.isatty():
        return tqdm(items, label, total, delay=1, leave=False)
    return tqdm(
        items,
        label,
        total,
        file=_LogLines(),
        delay=SECONDS_BETWEEN_LINES,
        mininterval=SECONDS_BETWEEN_LINES,
        maxinterval=2 * SECONDS_BETWEEN_LINES,
        bar_format="{desc}: {n} of {total}, {remaining} left",
    )

"""The positions that no concept is read from or erased at, as they say nothing about the text.

Erasing sentiment from a prompt's own "positive or negative" would change the question. And a
transformer may park a vector hundreds of times the usual length on one token, for attention to
rest on, which would be nearly all of the variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import inf

from torch import Tensor

from causalconcept.models.split import Batch, Hidden

_OUTSIZED = 8  # times the median length


@dataclass(frozen=True)
class IgnoredPositions:
    longest: float = inf
    # The prompt's tokens before the text and after it.
    before: Sequence[int] = ()
    after: Sequence[int] = ()
    ending: int = 0  # how many of the last are the label words' own, which a user may leave out

    def at(self, values: Tensor, ids: Tensor | None) -> Tensor:
        """Mark the ignored positions `[texts, positions]`. Padding may be on either side."""
        ignored = values.norm(dim=-1) > self.longest
        if ids is not None and (self.before or self.after):
            for row, tokens in zip(ignored, ids.tolist(), strict=True):
                row[: _end_of(self.before, tokens)] = True
                last = _end_of(self.after[::-1], tokens[::-1])
                last = last or _end_of(self.after[::-1][self.ending :], tokens[::-1])
                row[len(tokens) - last :] = True
        return ignored

    def in_batch(self, hidden: Hidden, batch: Batch) -> Tensor:
        """Mark a batch's ignored positions, but none in a text that would have no other."""
        ignored = self.at(hidden.values, batch.inputs.masked_fill(~batch.mask, -1))
        return ignored & (hidden.mask & ~ignored).any(1, keepdim=True)


def find_ignored(hidden: Hidden, probe: Batch, prompted: bool, ending: int) -> IgnoredPositions:
    """Learn the usual length, and the prompt: what all the probe's texts start and end with."""
    longest = _OUTSIZED * float(hidden.values[hidden.mask].norm(dim=-1).median())
    if not prompted:
        return IgnoredPositions(longest)
    rows = [ids[mask].tolist() for ids, mask in zip(probe.inputs, probe.mask, strict=True)]
    after = _shared_start([row[::-1] for row in rows])[::-1]
    return IgnoredPositions(longest, _shared_start(rows), after, ending)


def _shared_start(rows: list[list[int]]) -> list[int]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))
    return [column[0] for column in columns]


def _end_of(prompt: Sequence[int], tokens: list[int]) -> int:
    """Find where `prompt` ends, or 0. Its last token may have merged with the text's first."""
    for wanted in (list(prompt), list(prompt[:-1])):
        for start in range(len(tokens) if wanted else 0):
            if tokens[start : start + len(wanted)] == wanted:
                return start + len(wanted)
            # Only padding comes before a prompt.
            if tokens[start] != tokens[0]:
                break
    return 0

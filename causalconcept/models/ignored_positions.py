"""The token positions at which concepts are neither read nor ablated.

These are the prompt's tokens, where ablating sentiment from "positive or negative" would change the
question, and massive activations (attention sinks), which would dominate the variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from torch import Tensor

from causalconcept.models.split import Batch, Hidden
from causalconcept.text.tokens import common_prefix

_MASSIVE = 8  # times the median norm


@dataclass(frozen=True)
class IgnoredPositions:
    """The rule for which positions to ignore.

    Attributes:
        max_norm: An activation with a larger norm is ignored.
        before: The prompt's token ids before the text.
        after: Its token ids after the text.
        ending: How many of `after` are the label words' shared prefix, which a user may leave out.
    """

    max_norm: float = inf
    before: Sequence[int] = ()
    after: Sequence[int] = ()
    ending: int = 0

    def at(self, values: Tensor, ids: Tensor | None) -> Tensor:
        """Return a mask `[texts, positions]` of the ignored positions.

        Args:
            values: The activations, `[texts, positions, width]`.
            ids: Their token ids, padded on either side; or None to go by the norm alone.
        """
        ignored = values.norm(dim=-1) > self.max_norm
        if ids is not None and (self.before or self.after):
            for row, tokens in zip(ignored, ids.tolist(), strict=True):
                row[: _end_of(self.before, tokens)] = True
                last = _end_of(self.after[::-1], tokens[::-1])
                last = last or _end_of(self.after[::-1][self.ending :], tokens[::-1])
                row[len(tokens) - last :] = True
        return ignored

    def in_batch(self, hidden: Hidden, batch: Batch) -> Tensor:
        """Like `at`, but ignore nothing in a text that would have no position left.

        Args:
            hidden: The activations.
            batch: Their tokens.
        """
        ignored = self.at(hidden.values, batch.inputs.masked_fill(~batch.mask, -1))
        return ignored & (hidden.mask & ~ignored).any(1, keepdim=True)


def find_ignored(hidden: Hidden, batch: Batch, prompted: bool, ending: int) -> IgnoredPositions:
    """Derive the rule from a dummy batch, whose texts' common prefix and suffix are the prompt."""
    max_norm = _MASSIVE * float(hidden.values[hidden.mask].norm(dim=-1).median())
    if not prompted:
        return IgnoredPositions(max_norm)
    rows = [ids[mask].tolist() for ids, mask in zip(batch.inputs, batch.mask, strict=True)]
    after = common_prefix([row[::-1] for row in rows])[::-1]
    return IgnoredPositions(max_norm, common_prefix(rows), after, ending)


def _end_of(prompt: Sequence[int], tokens: list[int]) -> int:
    """The index after `prompt` in `tokens`, or 0. Its last token may be merged with the text."""
    for wanted in (list(prompt), list(prompt[:-1])):
        for start in range(len(tokens) if wanted else 0):
            if tokens[start : start + len(wanted)] == wanted:
                return start + len(wanted)
            # Only padding comes before a prompt.
            if tokens[start] != tokens[0]:
                break
    return 0

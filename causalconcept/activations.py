"""φ of many examples, stored without padding and read memory-mapped."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from causalconcept.models.split import Batch, Hidden, HiddenWithTokens, Inputs, SplitModel
from causalconcept.runtime.batching import POSITIONS_PER_BATCH, each_batch, sorted_batches
from causalconcept.runtime.progress import progress

T = TypeVar("T")
_VALUES, _INDEX = "values.float32", "index.safetensors"


@dataclass(frozen=True)
class Activations:
    """φ of many examples. Example i is `values[starts[i] : starts[i] + lengths[i]]`.

    Attributes:
        values: `[positions of all examples, width]`.
        starts: Where each example starts in `values`.
        lengths: How many positions each has.
        probabilities: ψ(φ(x)) of each example. Batches go to the device that this is on.
        ignored: For each position, whether concepts are to leave it alone; or None.
        tokens: For each position, its token's id and type, if ψ needs them; or None.
        batch_positions: The most positions in a padded batch of `batches` or `map`.
    """

    values: Tensor
    starts: Tensor
    lengths: Tensor
    probabilities: Tensor
    ignored: Tensor | None = None
    tokens: Tensor | None = None
    batch_positions: int = POSITIONS_PER_BATCH

    @classmethod
    def load(cls, folder: Path) -> "Activations":
        """Map the activations that `collect` wrote to `folder` into memory."""
        index: dict[str, Any] = load_file(folder / _INDEX)
        shape = tuple(index.pop("shape").tolist())
        values = np.memmap(folder / _VALUES, np.float32, mode="c", shape=shape)
        return cls(torch.from_numpy(values), **index)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def width(self) -> int:
        """The size of one activation."""
        return self.values.shape[1]

    @property
    def device(self) -> torch.device:
        """Where batches are put, and where a method's tensors belong."""
        return self.probabilities.device

    def to(self, device: str) -> "Activations":
        """Move to `device`. Values that would take over half of a GPU's free memory stay put."""
        on_gpu = torch.device(device).type == "cuda"
        fits = not on_gpu or 2 * self.values.nbytes < torch.cuda.mem_get_info(device)[0]
        values = self.values.to(device) if fits else self.values
        return replace(self, values=values, probabilities=self.probabilities.to(device))

    def first(self, count: int | None) -> "Activations":
        """Take the first `count` examples, or all for None."""
        return self.select(slice(count))

    def select(self, rows: Tensor | slice) -> "Activations":
        """Take the examples at `rows`, without copying their values."""
        starts, lengths, probabilities = self.starts, self.lengths, self.probabilities
        return replace(
            self, starts=starts[rows], lengths=lengths[rows], probabilities=probabilities[rows]
        )

    def batch(self, rows: Tensor) -> Hidden:
        """Give the examples at `rows` as padded `[examples, positions, width]`, with a mask."""
        index, mask = self._places(rows)
        values = self.values[index.to(self.values.device, non_blocking=True)]
        hidden = Hidden(*(part.to(self.device, non_blocking=True) for part in (values, mask)))
        if self.tokens is None:
            return hidden
        ids, types = self.tokens[index].to(self.device).unbind(-1)
        return HiddenWithTokens.of(hidden.values, Batch(ids, hidden.mask, types))

    def scored_positions(self, rows: Tensor) -> Tensor:
        """Give the mask of the batch at `rows`, without the ignored positions."""
        index, mask = self._places(rows)
        return (mask if self.ignored is None else mask & ~self.ignored[index]).to(self.device)

    def _places(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        lengths = self.lengths[rows, None]
        offsets = torch.arange(int(lengths.max()))
        # Padding repeats the last position, so that it is a valid activation for any method.
        return self.starts[rows, None] + offsets.minimum(lengths - 1), offsets < lengths

    def batches(self, label: str) -> Iterator[tuple[Tensor, Hidden]]:
        """Yield each batch of examples with its rows. `label` names the progress bar."""
        for rows in progress(sorted_batches(self.lengths, self.batch_positions), label):
            yield rows, self.batch(rows)

    def map(self, label: str, work: Callable[[Tensor, Hidden], T]) -> Iterator[tuple[Tensor, T]]:
        """Call `work` on each batch's rows and values, in smaller batches if memory runs out.

        It yields the rows with each result. `label` names the progress bar.
        """
        batches = progress(sorted_batches(self.lengths, self.batch_positions), label)
        return each_batch(batches, lambda rows: work(rows, self.batch(rows)))

    def mean(self) -> Tensor:
        """Average the activations over every position that is neither padding nor ignored."""
        total, count = torch.zeros(self.width, dtype=torch.double, device=self.device), 0
        for rows, (values, _) in self.batches("mean"):
            total += (chosen := values[self.scored_positions(rows)]).double().sum(0)
            count += len(chosen)
        return (total / count).float()

    def sample(self, count: int, seed: int) -> Tensor:
        """Draw up to `count` positions `[count, width]` without replacement, by `seed`."""
        ends = self.lengths.cumsum(0)
        drawn = torch.randperm(int(ends[-1]), generator=torch.Generator().manual_seed(seed))[:count]
        rows = torch.searchsorted(ends, drawn, right=True)
        index = self.starts[rows] + drawn - (ends - self.lengths)[rows]
        if self.ignored is not None:
            index = index[~self.ignored[index]]
        return self.values[index].to(self.device)


@torch.no_grad()
def collect(model: SplitModel, inputs: Inputs, folder: Path) -> Activations:
    """Run φ over `inputs`, writing to `folder` a batch at a time."""
    folder.mkdir(parents=True)
    batches = sorted_batches(inputs.lengths)
    # Filled in place: small tensors kept from each batch would pin the freed memory around them.
    lengths, probabilities = torch.empty(len(inputs.lengths), dtype=torch.long), torch.empty(0)

    def read(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with model.hardware.autocast():
            values, mask = model.phi(inputs.batch(rows).to(model.hardware.device))
        values = values.float()
        return values[mask].cpu(), mask.sum(1).cpu(), model.head(Hidden(values, mask)).cpu()

    with (folder / _VALUES).open("wb") as file:
        for rows, (values, counts, outputs) in each_batch(progress(batches, "activations"), read):
            file.write(values.numpy().tobytes())
            if not len(probabilities):
                probabilities = outputs.new_empty(len(lengths), outputs.shape[1])
            lengths[rows], probabilities[rows] = counts, outputs
    order = torch.cat(batches)
    index = {
        "starts": (lengths[order].cumsum(0) - lengths[order])[order.argsort()],
        "lengths": lengths,
        "probabilities": probabilities,
        "shape": torch.tensor([int(lengths.sum()), values.shape[-1]]),
    }
    save_file(index, folder / _INDEX)
    return Activations.load(folder)

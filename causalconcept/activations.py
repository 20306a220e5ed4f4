"""The activations φ(x) of a data set, packed without padding, and how to collect them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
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
    """A data set's activations φ(x). Example i is `values[starts[i] : starts[i] + lengths[i]]`.

    Attributes:
        values: `[positions of all examples, width]`.
        starts: The offset of each example in `values`.
        lengths: The number of positions of each example.
        probabilities: The model's output ψ(φ(x)) for each example. Batches go to its device.
        ignored: For each position, whether concepts should ignore it; or None.
        tokens: For each position, its token id and type id; or None if positions are not tokens.
        attributions: For each position, the two values of `sensitivity.attribute_tokens`; or None.
        batch_positions: The most positions in a padded batch of `batches` or `map`.
    """

    values: Tensor
    starts: Tensor
    lengths: Tensor
    probabilities: Tensor
    ignored: Tensor | None = None
    tokens: Tensor | None = None
    attributions: Tensor | None = None
    batch_positions: int = POSITIONS_PER_BATCH

    @classmethod
    def load(cls, folder: Path) -> "Activations":
        """Memory-map stored activations.

        Args:
            folder: The folder that `collect` wrote.
        """
        index: dict[str, Any] = load_file(folder / _INDEX)
        shape = tuple(index.pop("shape").tolist())
        values = np.memmap(folder / _VALUES, np.float32, mode="c", shape=shape)
        return cls(torch.from_numpy(values), **index)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def width(self) -> int:
        """The hidden size."""
        return self.values.shape[1]

    @property
    def device(self) -> torch.device:
        """The device of the batches, on which a method should put its tensors."""
        return self.probabilities.device

    def to(self, device: str) -> "Activations":
        """Move to a device, except for `values` that need over half of a GPU's free memory.

        Args:
            device: Such as "cpu" or "cuda".
        """
        on_gpu = torch.device(device).type == "cuda"
        fits = not on_gpu or 2 * self.values.nbytes < torch.cuda.mem_get_info(device)[0]
        values = self.values.to(device) if fits else self.values
        return replace(self, values=values, probabilities=self.probabilities.to(device))

    def first(self, count: int | None) -> "Activations":
        """Take the first examples.

        Args:
            count: How many, or None for all.
        """
        return self.select(slice(count))

    def select(self, rows: Tensor | slice) -> "Activations":
        """Take some examples, without copying their values.

        Args:
            rows: Their row indices.
        """
        starts, lengths, probabilities = self.starts, self.lengths, self.probabilities
        return replace(
            self, starts=starts[rows], lengths=lengths[rows], probabilities=probabilities[rows]
        )

    def batch(self, rows: Tensor) -> Hidden:
        """Return a padded batch `[examples, positions, width]` with its mask.

        Args:
            rows: The row indices of its examples.
        """
        index, mask = self.positions(rows)
        values = self.values[index.to(self.values.device, non_blocking=True)]
        hidden = Hidden(*(part.to(self.device, non_blocking=True) for part in (values, mask)))
        if self.tokens is None:
            return hidden
        ids, types = self.tokens[index].to(self.device).unbind(-1)
        return HiddenWithTokens.of(hidden.values, Batch(ids, hidden.mask, types))

    def scored_positions(self, rows: Tensor) -> Tensor:
        """Return a batch's mask, which is False at padding and at ignored positions.

        Args:
            rows: The row indices of its examples.
        """
        index, mask = self.positions(rows)
        return (mask if self.ignored is None else mask & ~self.ignored[index]).to(self.device)

    @property
    def inputs(self) -> Inputs:
        """The examples' tokens, to run the model on again."""
        assert self.tokens is not None
        return _Tokens(self, self.tokens, self.lengths)

    def positions(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return a padded batch's indices into `values`, and its mask.

        Args:
            rows: The row indices of its examples.
        """
        lengths = self.lengths[rows, None]
        offsets = torch.arange(int(lengths.max()))
        # Padding repeats the last position, so that it is a valid activation for any method.
        return self.starts[rows, None] + offsets.minimum(lengths - 1), offsets < lengths

    def batches(self, label: str) -> Iterator[tuple[Tensor, Hidden]]:
        """Yield the row indices and the activations of each batch, longest examples first.

        Args:
            label: The name of the progress bar.
        """
        for rows in progress(sorted_batches(self.lengths, self.batch_positions), label):
            yield rows, self.batch(rows)

    def map(
        self, label: str, function: Callable[[Tensor, Hidden], T]
    ) -> Iterator[tuple[Tensor, T]]:
        """Yield each batch's row indices and result, halving the batch if memory runs out.

        Args:
            label: The name of the progress bar.
            function: Takes a batch's row indices and activations.
        """
        batches = progress(sorted_batches(self.lengths, self.batch_positions), label)
        return each_batch(batches, lambda rows: function(rows, self.batch(rows)))

    def mean(self) -> Tensor:
        """Average the activations over every position that is neither padding nor ignored."""
        total, count = torch.zeros(self.width, dtype=torch.double, device=self.device), 0
        for rows, (values, _) in self.batches("mean"):
            total += (chosen := values[self.scored_positions(rows)]).double().sum(0)
            count += len(chosen)
        return (total / count).float()

    def sample(self, count: int, seed: int) -> Tensor:
        """Sample positions `[count, width]` without replacement, and drop the ignored ones.

        Args:
            count: The most positions to return.
            seed: Seeds the sample.
        """
        ends = self.lengths.cumsum(0)
        drawn = torch.randperm(int(ends[-1]), generator=torch.Generator().manual_seed(seed))[:count]
        rows = torch.searchsorted(ends, drawn, right=True)
        index = self.starts[rows] + drawn - (ends - self.lengths)[rows]
        if self.ignored is not None:
            index = index[~self.ignored[index]]
        return self.values[index].to(self.device)


@dataclass(frozen=True)
class _Tokens:
    data: Activations
    tokens: Tensor
    lengths: Tensor

    def batch(self, rows: Tensor) -> Batch:
        index, mask = self.data.positions(rows)
        ids, types = (self.tokens[index] * mask[..., None]).unbind(-1)
        return Batch(ids, mask, types)


@torch.no_grad()
def collect(
    model: SplitModel,
    inputs: Inputs,
    folder: Path | None = None,
    probabilities: Tensor | None = None,
) -> Activations:
    """Run φ and ψ over a data set, and keep the activations and probabilities on the CPU.

    Args:
        model: The split classifier.
        inputs: The examples.
        folder: A new folder to stream the activations to and memory-map them from. By default they
            are kept in memory.
        probabilities: The model's output, if it is known, so that ψ need not run.
    """
    batches, buffer = sorted_batches(inputs.lengths), bytearray()
    # Filled in place: small tensors kept from each batch would fragment the heap.
    lengths, outputs = torch.empty(len(inputs.lengths), dtype=torch.long), torch.empty(0)
    extras: dict[str, list[Tensor]] = defaultdict(list)

    def forward(rows: Tensor) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        batch = inputs.batch(rows).to(model.hardware.device)
        with model.hardware.autocast():
            hidden = model.phi(batch)
        hidden = hidden.with_values(hidden.values.float())
        padded = {"values": hidden.values}
        if (ignored := model.ignored_positions(hidden, batch)) is not None:
            padded["ignored"] = ignored
        if hidden.mask is batch.mask and batch.types is not None:
            padded["tokens"] = torch.stack([batch.inputs, batch.types], -1)
        packed = {name: tensor[hidden.mask].cpu() for name, tensor in padded.items()}
        output = model.head(hidden) if probabilities is None else probabilities[rows]
        return packed, hidden.mask.sum(1).cpu(), output.cpu()

    if folder:
        folder.mkdir(parents=True)
    with (folder / _VALUES).open("wb") if folder else nullcontext() as file:
        write = file.write if file else buffer.extend
        for rows, (packed, counts, output) in each_batch(progress(batches, "activations"), forward):
            write((values := packed.pop("values")).numpy().tobytes())
            for name, tensor in packed.items():
                extras[name].append(tensor)
            if not len(outputs):
                outputs = output.new_empty(len(lengths), output.shape[1])
            lengths[rows], outputs[rows] = counts, output
    order, shape = torch.cat(batches), (int(lengths.sum()), values.shape[-1])
    starts = (lengths[order].cumsum(0) - lengths[order])[order.argsort()]
    index: dict[str, Any] = {"starts": starts, "lengths": lengths, "probabilities": outputs}
    index |= {name: torch.cat(parts) for name, parts in extras.items()}
    if not folder:
        return Activations(torch.frombuffer(buffer, dtype=torch.float32).view(shape), **index)
    save_file(index | {"shape": torch.tensor(shape)}, folder / _INDEX)
    return Activations.load(folder)

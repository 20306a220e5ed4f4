"""The parity check: our way of running a network must reproduce the user's own outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from causalconcept.errors import InputError
from causalconcept.models.batched import BatchedNetwork, Batching, expand_binary_logit, model_errors
from causalconcept.models.copies import restoring_state
from causalconcept.models.forward_adapters import ForwardAdapter, ModuleAdapter, call_module
from causalconcept.models.outputs import scores_in
from causalconcept.models.precision import without_cudnn
from causalconcept.models.prompt_reference import PromptReference
from causalconcept.models.task import Task
from causalconcept.models.tokenization import UserEncoder, UserTokenizer
from causalconcept.runtime.batching import each_batch
from causalconcept.text.tokens import Encoded, Parts, batch_of, lengths_of

# The largest difference allowed in a probability.
TOLERANCE = 1e-4
# The reference tokenizes a very long text only up to this many times the length limit.
_LENGTH_MARGIN = 3
# Batched routes have a tighter tolerance, as they also serve texts that were not checked. Their
# logits are compared too, since a saturated probability hides errors.
_BATCHED_TOLERANCE, _BATCHED_LOGIT_TOLERANCE = 2e-5, 3e-4


@dataclass(frozen=True)
class ParityCheck:
    """Compares a model with the reference `model(**tokenizer(text))`, in fp32 and evaluation mode.

    `network` is an unmodified copy, since a forward pass could change the user's own.
    """

    network: nn.Module
    tokenizer: UserTokenizer
    encoder: UserEncoder
    adapter: ForwardAdapter
    prompted: PromptReference | None = None

    def check(self, model: BatchedNetwork, texts: Sequence[Parts], encoded: list[Encoded]) -> None:
        """Switch `model` to its fastest route that matches the reference on `texts`, or refuse."""
        groups, device = _hard_cases(encoded, self.encoder), model.hardware.device
        rows = [row for group in groups for row in group]
        reference, checked = {}, {}
        for row in set(rows):
            parts, checked[row] = self._comparable(texts[row], encoded[row])
            with model_errors(), without_cudnn(), restoring_state(self.network):
                reference[row] = self._logits(parts, device)
        wanted = expand_binary_logit(torch.cat([reference[row] for row in rows]), model.task)
        if wanted.isnan().any():
            raise InputError("The model's output is not a number; check its weights.")
        gaps = []

        def route_logits(part: Tensor) -> Tensor:
            batch = batch_of([checked[row] for row in part.tolist()]).to(device)
            return model.route_logits(batch)

        def agrees() -> bool:
            parts = each_batch(map(torch.tensor, groups), route_logits)
            found = torch.cat([logits for _, logits in parts])
            gap = (model.task.probabilities(found) - model.task.probabilities(wanted)).abs().max()
            gaps.append(float(gap))
            if model.batching is Batching.ALONE:
                return gaps[-1] <= TOLERANCE
            logit_gap = (_log_odds(found, model.task) - _log_odds(wanted, model.task)).abs().max()
            return gaps[-1] <= _BATCHED_TOLERANCE and bool(logit_gap <= _BATCHED_LOGIT_TOLERANCE)

        if not model.choose_route(agrees):
            by = f"differ by {gaps[-1]:.2g} from" if gaps else "cannot be compared with"
            raise InputError(
                f"Even with the model run whole, the probabilities {by} its own on these texts, so "
                "the results would be wrong; check that it gives the same output each time, and "
                "needs no padding and no more from its tokenizer than ids, a mask and token types."
            )

    def _comparable(self, parts: Parts, encoded: Encoded) -> tuple[Parts, Encoded]:
        """Shorten a text for the reference, whose tokenizer cannot truncate inside a prompt."""
        parts = self.encoder.shorten(parts, _LENGTH_MARGIN * self.encoder.max_length)
        while self.prompted and encoded.cut:
            size = max(map(len, parts)) * 3 // 4
            parts = tuple(part[: min(size, 8 * self.encoder.max_length)] for part in parts)
            (encoded,) = self.encoder([parts], with_words=False)
        return parts, encoded

    def _logits(self, parts: Parts, device: str) -> Tensor:
        """The reference's logits for one text."""
        adapter, network, prompted = self.adapter, self.network, self.prompted
        options: dict[str, Any] = {"return_token_type_ids": True} if adapter.uses_types else {}
        if prompted:
            options["max_length"] = (
                self.encoder.max_length if self.tokenizer.fixed_padding else None
            )
            given = prompted.inputs(parts, **options)
        else:
            # A pipeline may pad even a single text, which changes some networks' outputs.
            options |= self.tokenizer.padding
            given = dict(self.tokenizer(*parts, max_length=self.encoder.max_length, **options))
        if not adapter.uses_types:
            given.pop("token_type_ids", None)
        inputs = {name: torch.tensor([values], device=device) for name, values in given.items()}
        if prompted and prompted.label_words:
            return prompted.label_logits(network, parts, inputs)
        if isinstance(adapter, ModuleAdapter):
            inputs.setdefault("attention_mask", torch.ones_like(inputs["input_ids"]))
            return adapter.output.logits(call_module(network, inputs))
        return adapter.output.logits(scores_in(network(**inputs), 1))


def _hard_cases(encoded: list[Encoded], encoder: UserEncoder) -> list[list[int]]:
    """Choose the batches of row indices that are most likely to show a mismatch.

    The first pads the shortest text to the longest. The second has every length modulo 8, as
    networks that pool positions are sensitive to padding only at some lengths. It also has two
    texts of equal length, which share a batch even without padding, and a text that contains
    literal special tokens.
    """
    lengths = lengths_of(encoded).tolist()
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    if len(order) < 3:
        return [order]
    rows = {lengths[row] % 8: row for row in reversed(order)}.values()
    same_length = next(
        (pair for pair in pairwise(order) if lengths[pair[0]] == lengths[pair[1]]), ()
    )
    counts = [encoder.count_special(text) for text in encoded]
    with_special = [counts.index(max(counts))] if max(counts) > min(counts) else []
    return [[order[0], order[-1]], sorted({*rows, *same_length, *with_special})]


def _log_odds(logits: Tensor, task: Task) -> Tensor:
    """Clamped log-odds. Beyond the bounds, a network that returns probabilities loses precision."""
    return (logits.log_softmax(-1) if task is Task.SINGLE_LABEL else logits).clamp(-12, 8)

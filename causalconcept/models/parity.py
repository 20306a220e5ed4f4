"""The parity check: a split model must give the answers of the user's own model."""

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

# How far a probability may lie from the model's own.
TOLERANCE = 1e-4
# Of a very long text, the model itself is given this many times the tokens that it can read.
_SPARE = 3
# A shortcut must do better, as it serves texts that were not checked. Logits are compared too,
# as a probability near 0 or 1 hides a fault.
_SHORTCUT_TOLERANCE, _SHORTCUT_LOGIT_TOLERANCE = 2e-5, 3e-4


@dataclass(frozen=True)
class ParityCheck:
    """Gives what the user gets from `model(**tokenizer(text))`, in fp32 and evaluation mode.

    Its network is a copy that nothing was done to, since a call could change the user's.
    """

    network: nn.Module
    tokenizer: UserTokenizer
    encoder: UserEncoder
    adapter: ForwardAdapter
    prompted: PromptReference | None = None

    def check(self, model: BatchedNetwork, texts: Sequence[Parts], encoded: list[Encoded]) -> None:
        """Give `model` the fastest way to run that agrees on the hardest of `texts`, or refuse."""
        groups, device = _hardest(encoded, self.encoder), model.hardware.device
        rows = [row for group in groups for row in group]
        own, checked = {}, {}
        for row in set(rows):
            parts, checked[row] = self._comparable(texts[row], encoded[row])
            with model_errors(), without_cudnn(), restoring_state(self.network):
                own[row] = self._logits(parts, device)
        wanted = expand_binary_logit(torch.cat([own[row] for row in rows]), model.task)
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
            return gaps[-1] <= _SHORTCUT_TOLERANCE and bool(logit_gap <= _SHORTCUT_LOGIT_TOLERANCE)

        if not model.choose_route(agrees):
            by = f"differ by {gaps[-1]:.2g} from" if gaps else "cannot be compared with"
            raise InputError(
                f"Even with the model run whole, the probabilities {by} its own on these texts, so "
                "the results would be wrong; check that it gives the same answer each time, and "
                "needs no padding and no more from its tokenizer than ids, a mask and token types."
            )

    def _comparable(self, parts: Parts, encoded: Encoded) -> tuple[Parts, Encoded]:
        """No tokenizer truncates inside a prompt, so there a text is shortened until it fits."""
        parts = self.encoder.shorten(parts, _SPARE * self.encoder.max_length)
        while self.prompted and encoded.cut:
            size = max(map(len, parts)) * 3 // 4
            parts = tuple(part[: min(size, 8 * self.encoder.max_length)] for part in parts)
            (encoded,) = self.encoder([parts], with_words=False)
        return parts, encoded

    def _logits(self, parts: Parts, device: str) -> Tensor:
        adapter, network, prompted = self.adapter, self.network, self.prompted
        options: dict[str, Any] = {"return_token_type_ids": True} if adapter.uses_types else {}
        if prompted:
            options["max_length"] = self.encoder.max_length if self.tokenizer.filling else None
            given = prompted.inputs(parts, **options)
        else:
            # A pipeline may pad even a text alone, which some networks mind.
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


def _hardest(encoded: list[Encoded], encoder: UserEncoder) -> list[list[int]]:
    """The rows to check, in batches.

    The shortest is padded to the longest. A network that pools or blocks positions may mind padding
    only at some lengths, so the second batch has each remainder by 8. Two of one length join them,
    as those share a batch even without padding, and so does a text with typed special tokens.
    """
    lengths = lengths_of(encoded).tolist()
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    if len(order) < 3:
        return [order]
    rows = {lengths[row] % 8: row for row in reversed(order)}.values()
    twins = next((pair for pair in pairwise(order) if lengths[pair[0]] == lengths[pair[1]]), ())
    counts = [encoder.count_special(text) for text in encoded]
    typed = [counts.index(max(counts))] if max(counts) > min(counts) else []
    return [[order[0], order[-1]], sorted({*rows, *twins, *typed})]


def _log_odds(logits: Tensor, task: Task) -> Tensor:
    """Bounded, as beyond this a network that ends in probabilities has rounded them away."""
    return (logits.log_softmax(-1) if task is Task.SINGLE_LABEL else logits).clamp(-12, 8)

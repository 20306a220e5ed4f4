"""Holding a split model to the answers that the user's own model gives on the user's own texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from causalconcept.errors import InputError
from causalconcept.models.callers import (
    ClassifierCaller,
    LabelWordCaller,
    ModuleCaller,
    call_module,
)
from causalconcept.models.copies import restored
from causalconcept.models.encoders import UserEncoder, UserTokenizer
from causalconcept.models.hooked import Batching, HookedModel, two_classes_for_one
from causalconcept.models.outputs import scores_in
from causalconcept.models.precision import without_cudnn
from causalconcept.models.split import Task
from causalconcept.models.splitting import choose_route, explained_failure
from causalconcept.runtime.batching import each_batch
from causalconcept.text.tokens import Encoded, Parts, batch_of, lengths_of

# How far a probability may lie from the model's own.
TOLERANCE = 1e-4
# A shortcut must do better, as it serves texts that were not checked. Logits are compared too,
# as a probability near 0 or 1 hides a fault.
_SHORTCUT_TOLERANCE, _SHORTCUT_LOGIT_TOLERANCE = 2e-5, 3e-4


@dataclass(frozen=True)
class Judge:
    """Gives what the user gets from `model(**tokenizer(text))`, in fp32 and evaluation mode.

    Its network is a copy that nothing was done to, since a call could change the user's.
    """

    network: nn.Module
    tokenizer: UserTokenizer
    encoder: UserEncoder
    caller: ClassifierCaller
    label_tokens: Sequence[int] = ()

    def check(self, model: HookedModel, texts: Sequence[Parts], encoded: list[Encoded]) -> None:
        """Give `model` the fastest way to run that agrees on the hardest of `texts`, or refuse."""
        groups, device = _hardest(encoded, self.encoder), model.hardware.device
        rows = [row for group in groups for row in group]
        own = {}
        for row in set(rows):
            with explained_failure(), without_cudnn(), restored(self.network):
                own[row] = self._logits(texts[row], encoded[row], device)
        wanted = two_classes_for_one(torch.cat([own[row] for row in rows]), model.task)
        if wanted.isnan().any():
            raise InputError("The model's output is not a number; check its weights.")
        gaps = []

        def split_logits(part: Tensor) -> Tensor:
            batch = batch_of([encoded[row] for row in part.tolist()]).to(device)
            return model.head.logits(model.phi(batch))

        def agrees() -> bool:
            parts = each_batch(map(torch.tensor, groups), split_logits)
            found = torch.cat([logits for _, logits in parts])
            gap = (model.task.probabilities(found) - model.task.probabilities(wanted)).abs().max()
            gaps.append(float(gap))
            if model.batching is Batching.ALONE:
                return gaps[-1] <= TOLERANCE
            logit_gap = (_log_odds(found, model.task) - _log_odds(wanted, model.task)).abs().max()
            return gaps[-1] <= _SHORTCUT_TOLERANCE and bool(logit_gap <= _SHORTCUT_LOGIT_TOLERANCE)

        if not choose_route(model, agrees):
            by = f"differ by {gaps[-1]:.2g} from" if gaps else "cannot be compared with"
            raise InputError(
                f"Even with the model run whole, the probabilities {by} its own on these texts, so "
                "an explanation would be wrong; check that it gives the same answer each time, and "
                "needs no padding and no more from its tokenizer than ids, a mask and token types."
            )

    def _logits(self, parts: Parts, encoded: Encoded, device: str) -> Tensor:
        caller, network = self.caller, self.network
        inputs = {
            name: torch.tensor([values], device=device)
            for name, values in self._inputs(parts, encoded).items()
        }
        if isinstance(caller, ModuleCaller):
            inputs.setdefault("attention_mask", torch.ones_like(inputs["input_ids"]))
            return caller.output.logits(call_module(network, inputs))
        if isinstance(caller, LabelWordCaller):
            output = network(**inputs, **caller.decoder_inputs(network, inputs["input_ids"]))
            return output[0][:, -1, self.label_tokens]
        return caller.output.logits(scores_in(network(**inputs), 1))

    def _inputs(self, parts: Parts, encoded: Encoded) -> dict[str, list[int]]:
        if self.encoder.prompt is None:
            types = {"return_token_type_ids": True} if self.caller.uses_types else {}
            # A pipeline may pad even a text alone, which some networks mind.
            options = types | self.tokenizer.padding
            inputs = dict(self.tokenizer(*parts, max_length=self.encoder.max_length, **options))
        else:
            # The prompt is the explainer's own doing, and so is what a long text loses in it.
            ids, kinds = encoded.tokens.T.tolist()
            inputs = {"input_ids": ids, "attention_mask": [1] * len(ids), "token_type_ids": kinds}
        if not self.caller.uses_types:
            inputs.pop("token_type_ids", None)
        return inputs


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

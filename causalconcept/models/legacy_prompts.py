"""The rules by which prompts were run for stored explainers whose `behaviour` has no `reading`.

Their stored logits can only be reproduced by these rules: keep an added EOS token, drop the BOS
token before a chat template, and read the last position with a space before the label word.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

from causalconcept.models.batched import BatchedNetwork
from causalconcept.models.forward_adapters import ForwardAdapter, LabelWordAdapter
from causalconcept.models.label_words import first_difference
from causalconcept.models.tokenization import UserEncoder
from causalconcept.models.wrappers import text_config
from causalconcept.text.tokens import fill_prompt

_SAMPLE = ("a", "a")


@dataclass(frozen=True)
class LegacyPrompt:
    """A prompted model as those releases ran it.

    Attributes:
        network: The network, with its whole LM head.
        adapter: Its forward adapter, or None if it has no label words.
        ids: The token ids of the prompt around a sample text.
    """

    network: Any
    adapter: LabelWordAdapter | None
    ids: list[int]

    @classmethod
    def of(cls, network: Any, encoder: UserEncoder, words: tuple[str, ...] | None) -> Self:
        prompt, added = encoder.prompt or "", encoder.tokenizer.get_added_tokens_decoder().values()
        wraps = not prompt.startswith(tuple(token.content for token in added if token.special))
        ids = encoder.tokenizer.encode(fill_prompt(prompt, _SAMPLE), add_special_tokens=wraps).ids
        if not words:
            return cls(network, None, ids)
        before = "" if network.config.is_encoder_decoder else prompt
        ends = tuple(token.content for token in added)
        space = " " if before and not (before[-1].isspace() or before.endswith(ends)) else ""
        skipped = len(encoder.ids(before))
        spelt = [encoder.ids(before + space + word.strip())[skipped:] for word in words]
        lead, tokens = first_difference(words, spelt)
        padding = getattr(text_config(network), "pad_token_id", None) or 0
        adapter = LabelWordAdapter(
            padding, restores_state=True, lead=tuple(lead), columns=tuple(tokens)
        )
        return cls(network, adapter, ids + lead if before else ids)

    def model(self, current: BatchedNetwork) -> BatchedNetwork:
        """Return a version of `current` that runs by the legacy rules."""
        if self.adapter is None:
            return current
        legacy = BatchedNetwork(self.network, self.adapter, current.task)
        legacy.batching, legacy.hardware = current.batching, current.hardware
        return legacy

    def differs(self, encoder: UserEncoder, adapter: ForwardAdapter, tokens: list[int]) -> bool:
        """Whether the current encoder, adapter and label tokens would give other outputs."""
        if isinstance(adapter, LabelWordAdapter):
            adapter = replace(adapter, columns=tuple(tokens))
        if self.adapter and adapter != self.adapter:
            return True
        parts = _SAMPLE[: 1 + ("{text_pair}" in (encoder.prompt or ""))]
        return encoder([parts], with_words=False)[0].tokens[:, 0].tolist() != self.ids

"""The parity check's reference for a prompted model.

It deliberately shares no token ids, read position or LM head with the encoder and the forward
adapters, so that it can expose their bugs. It finds the label tokens by tokenizing the filled
prompt with each label word appended.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from causalconcept.models import label_words
from causalconcept.models.forward_adapters import decoder_start
from causalconcept.models.pretrained import is_masked_lm
from causalconcept.models.tokenization import UserTokenizer
from causalconcept.text.tokens import Parts, fill_prompt


@dataclass(frozen=True)
class PromptReference:
    """Runs one prompted text through the user's own tokenizer and the unmodified network."""

    tokenizer: UserTokenizer
    prompt: str
    label_words: tuple[str, ...]  # empty for a classifier
    config: Any

    def inputs(self, parts: Parts, **options: Any) -> dict[str, list[int]]:
        """The tokenizer's output for the filled prompt, with no special token added twice."""
        inputs = dict(self.tokenizer(fill_prompt(self.prompt.rstrip(" "), parts), **options))
        if self.tokenizer.fixed_padding:
            return inputs
        typed, sample = self.tokenizer.ids(self.prompt.strip()), f"a {self.prompt}"
        plain, wrapped = self.tokenizer.ids(sample), list(self.tokenizer(sample)["input_ids"])
        start = wrapped[: wrapped.index(plain[0])]
        end = wrapped[len(start) + len(plain) :]
        first = len(start) if typed[: len(start)] == start else 0
        last = len(end) if self._continues() or typed[-len(end) :] == end else 0
        return {name: values[first : len(values) - last] for name, values in inputs.items()}

    def label_logits(self, network: Any, parts: Parts, inputs: dict[str, Tensor]) -> Tensor:
        """The label words' logits `[1, classes]`, taken from those of the whole vocabulary."""
        template = label_words.text_before_answer(self.config, self.tokenizer, self.prompt)
        space = label_words.space_before_answer(template, label_words.added_tokens(self.tokenizer))
        before = fill_prompt(template.rstrip(" "), parts)
        answers = [self._continuation(before, space + word.strip()) for word in self.label_words]
        shared, tokens = label_words.first_difference(self.label_words, answers)
        ids, position = inputs["input_ids"], -1
        if self.config.is_encoder_decoder:
            start = [decoder_start(network), *label_words.decoder_prefix(network, self.tokenizer)]
            decoded = [*start, *self.tokenizer.ids(before), *shared]
            inputs = inputs | {"decoder_input_ids": ids.new_tensor([decoded])}
        elif self._continues():
            inputs = {"input_ids": torch.cat([ids, ids.new_tensor([shared])], 1)}
            inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])
        else:
            (mask,) = self.tokenizer.ids(label_words.mask_token(self.tokenizer) or "")
            masks = (ids[0] == mask).nonzero()[:, 0]
            position = int(masks[self.tokenizer.ids(before).count(mask)]) - ids.shape[1]
        logits = network(**inputs, return_dict=True).logits
        return logits[:, position, tokens]

    def _continues(self) -> bool:
        """Whether the model is a decoder that continues the prompt."""
        config = self.config
        return bool(self.label_words) and not (config.is_encoder_decoder or is_masked_lm(config))

    def _continuation(self, before: str, answer: str) -> list[int]:
        """The answer's tokens after `before`, or after a line break if the two would merge."""
        start, both = self.tokenizer.ids(before), self.tokenizer.ids(before + answer)
        if before != "\n" and (len(both) <= len(start) or both[: len(start)] != start):
            return self._continuation("\n", answer)
        return both[len(start) :]

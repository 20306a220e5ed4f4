"""A Hugging Face text generation model as a black box."""

from typing import Any

from causalconcept.errors import InputError
from causalconcept.models import pretrained
from causalconcept.models.devices import choose_device
from causalconcept.models.precision import full_precision
from causalconcept.text.tokens import surplus_tokens


class TextGenerator:
    """A black box that decodes greedily, and applies a chat model's template.

    Args:
        name: The model's hub id or folder.
        max_new_tokens: The most tokens in an answer.
        device: "cpu", "cuda" or "cuda:N", or None for a GPU if there is one.
        trust_remote_code: Let the model run code of its own.
    """

    def __init__(
        self, name: str, max_new_tokens: int, device: str | None, trust_remote_code: bool = False
    ) -> None:
        self.max_new_tokens, self.device = max_new_tokens, choose_device(device)
        network: Any = pretrained.load_generator(name, trust_remote_code)
        self.network = network.to(self.device)
        # A forced EOS token would hide that an answer was truncated.
        self.network.generation_config.forced_eos_token_id = None
        self.tokenizer = pretrained.load_tokenizer(name, trust_remote_code)
        self.decoder_only = not self.network.config.is_encoder_decoder
        if self.decoder_only:
            self.tokenizer.padding_side = "left"
        if self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token or self.tokenizer.unk_token
        self.cut: set[str] = set()  # the inputs whose answer was truncated

    @full_precision()
    def __call__(self, texts: list[str]) -> list[str]:
        batch = self._encode(texts)
        length = batch.input_ids.shape[1]
        limit = getattr(self.network.config, "max_position_embeddings", None)
        needed = (
            length + self.max_new_tokens if self.decoder_only else max(length, self.max_new_tokens)
        )
        if limit and needed > limit:
            raise InputError(f"it has room for {limit} tokens, and not for {needed}")
        ids = self.network.generate(
            input_ids=batch.input_ids,
            attention_mask=batch.attention_mask,
            do_sample=False,
            num_beams=1,
            max_new_tokens=self.max_new_tokens,
            pad_token_id=self.tokenizer.pad_token_id,
        )[:, length if self.decoder_only else 1 :]
        special = self.tokenizer.all_special_ids
        self.cut |= {text for text, row in zip(texts, ids, strict=True) if row[-1] not in special}
        return [
            answer.strip() for answer in self.tokenizer.batch_decode(ids, skip_special_tokens=True)
        ]

    def _encode(self, texts: list[str]) -> Any:
        options = {"padding": True, "return_tensors": "pt"}
        if self.decoder_only and self.tokenizer.chat_template:
            chats = [[{"role": "user", "content": text}] for text in texts]
            batch = self.tokenizer.apply_chat_template(
                chats, add_generation_prompt=True, return_dict=True, **options
            )
        else:
            batch = self.tokenizer.pad({"input_ids": list(map(self._ids, texts))}, **options)
        return batch.to(self.device)

    def _ids(self, text: str) -> list[int]:
        ids = self.tokenizer.encode(text)
        plain = self.tokenizer.encode(text, add_special_tokens=False)
        before, after = surplus_tokens(ids, plain, self.decoder_only)
        return ids[before : len(ids) - after]

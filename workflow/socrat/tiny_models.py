"""Tiny copies of T5 and the masked language model, trained from nothing, for the smoke scale."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import torch
import transformers
from tokenizers import processors

from causalconcept.runtime.training import learning_rate_schedule, train_network
from workflow.classifiers.vocabulary import build_tokenizer

MASKED_SHARE = 0.2
_IGNORED = -100


def tiny_t5(pairs: pd.DataFrame, settings: dict[str, Any], seed: int) -> tuple[Any, Any]:
    sources, targets = list(settings["prefix"] + pairs["source"]), list(pairs["target"])
    tokenizer = _tokenizer(sources + targets)
    ids = {"eos_token_id": tokenizer.eos_token_id, "decoder_start_token_id": 0}
    config = transformers.T5Config(vocab_size=len(tokenizer), **ids, **settings["architecture"])

    def batch(rows: list[int]) -> dict[str, Any]:
        source, target = (_encoded(tokenizer, side, rows) for side in (sources, targets))
        return {**source, "labels": target.input_ids.where(target.attention_mask > 0, _IGNORED)}

    kind = transformers.T5ForConditionalGeneration
    return _trained(lambda: kind(config), batch, len(pairs), settings, seed), tokenizer


def tiny_masked(pairs: pd.DataFrame, settings: dict[str, Any], seed: int) -> tuple[Any, Any]:
    texts = list(pairs["source"])
    tokenizer = _tokenizer(texts)
    config = transformers.BertConfig(vocab_size=len(tokenizer), **settings["architecture"])

    def batch(rows: list[int]) -> dict[str, Any]:
        whole = _encoded(tokenizer, texts, rows)
        hidden = (torch.rand(whole.input_ids.shape) < MASKED_SHARE) & (whole.attention_mask > 0)
        masked = whole.input_ids.where(~hidden, tokenizer.mask_token_id)
        return {**whole, "input_ids": masked, "labels": whole.input_ids.where(hidden, _IGNORED)}

    kind = transformers.BertForMaskedLM
    return _trained(lambda: kind(config), batch, len(texts), settings, seed), tokenizer


def _tokenizer(texts: list[str]) -> Any:
    backend = build_tokenizer(texts, 1000)
    end = ("[SEP]", backend.token_to_id("[SEP]"))
    backend.post_processor = processors.TemplateProcessing("$A [SEP]", special_tokens=[end])
    special = {"pad": "[PAD]", "unk": "[UNK]", "eos": "[SEP]", "mask": "[CLS]"}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, **{f"{name}_token": token for name, token in special.items()}
    )


def _encoded(tokenizer: Any, texts: list[str], rows: list[int]) -> Any:
    chosen = [texts[row] for row in rows]
    return tokenizer(chosen, padding=True, return_tensors="pt", return_token_type_ids=False)


def _trained(
    create: Callable[[], Any],
    batch: Callable[[list[int]], dict[str, Any]],
    rows: int,
    settings: dict[str, Any],
    seed: int,
) -> Any:
    torch.manual_seed(seed)
    network = create()
    train_network(
        network,
        lambda some, _: network(**batch(some.tolist())).loss,
        torch.ones(rows),
        learning_rate_schedule(settings["learning_rate"], settings["steps"]),
        steps=settings["steps"],
        batch_size=settings["batch_size"],
        seed=seed,
    )
    return network

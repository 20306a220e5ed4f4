"""Detecting that a model differs from the one that an explainer was fitted on.

Files are not hashed, because re-saving a model changes them. Instead, this compares the weights'
values, the config's entries, and the outputs of the tokenizer and the network on fixed inputs.
"""

import copy
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import nn
from transformers import GenerationConfig, PreTrainedConfig

from causalconcept.errors import InputError
from causalconcept.models.batched import BatchedNetwork
from causalconcept.models.sources import Source
from causalconcept.models.tokenization import UserTokenizer
from causalconcept.runtime.batching import Batch

# Prefixes of the config keys that do not affect the outputs.
_IGNORED_KEYS = (
    *("_", "architectures", "auto_map", "dtype", "torch_dtype", "transformers_", "label2id"),
    *("output_", "return_dict", "use_cache", "init", "gradient_checkpointing", "torchscript"),
    *("task_specific_params", "finetuning_task", "tokenizer_class", "chunk_size_feed_forward"),
)
_DROPOUT_KEYS = ("dropout", "pdrop", "layerdrop")
_SAMPLE_TEXTS = (
    "The Café wasn't GOOD, 3.50 times!  Naïve\tﬁsh\n(ＡＢ) @user #tag http://a.b/c ",
    " 很好吃 おいしい อร่อย Привет مرحبا 👍🏽 e\u0301",
)
# The version of the rules for running a prompt. `legacy_prompts` has the unversioned ones.
PROMPT_RULES_VERSION = 2
_SAMPLE_WORDS = 2000
_LOGIT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Identity:
    """What an explainer stores about its model, to detect a change.

    Attributes:
        fingerprint: A hash of the weights and the vocabulary.
        behaviour: From `describe_setup` and `describe_outputs`. Early explainers have none.
    """

    fingerprint: str
    behaviour: dict[str, Any] | None


def checked_fingerprint(source: Source, expected: Identity | None) -> str:
    """Return the model's fingerprint, and refuse the model if it is not the expected one."""
    vocabulary = source.user_tokenizer.backend or source.tokenizer
    # PEFT keeps the head that it replaced, which is initialised at random on each load.
    found = fingerprint(source.network, vocabulary, without=".original_module.")
    wanted = expected.fingerprint if expected else found
    # Early explainers hashed that head too.
    if wanted != found and wanted != fingerprint(source.network, vocabulary):
        raise InputError(
            f"The explainer was fitted on other weights or another vocabulary than those of "
            f"{source.name or 'this model'}; give its own model, or fit a new explainer."
        )
    return found


def describe_setup(network: nn.Module, tokenizer: UserTokenizer, max_length: int) -> dict[str, Any]:
    """Return the config's entries and a hash of the tokenizer's behaviour, as JSON data."""
    config = getattr(network, "config", None)
    entries = _entries(config.to_dict()) if isinstance(config, PreTrainedConfig) else {}
    return {"config": entries, "tokenizer": _tokenizer_digest(tokenizer, max_length)}


def describe_outputs(model: BatchedNetwork, batch: Batch) -> dict[str, Any]:
    """Return the network's logits on a dummy batch, which reveal changes to its code or adapter."""
    tokens = [None if part is None else part.tolist() for part in batch]
    return {"probe": tokens, "logits": model(batch).tolist(), "reading": PROMPT_RULES_VERSION}


def check_setup(saved: dict[str, Any], found: dict[str, Any], network: nn.Module) -> None:
    """Refuse a model whose `describe_setup` differs from the saved one."""
    if saved["tokenizer"] != found["tokenizer"]:
        raise _changed("tokenizer does not split or truncate texts as it did")
    before, now = saved["config"], found["config"]
    if _difference(before, now):
        # Let transformers migrate a config that an older version wrote.
        with suppress(Exception):
            config: Any = network.config
            before = _entries(type(config).from_dict(copy.deepcopy(before)).to_dict())
        if difference := _difference(before, now):
            raise _changed(f"config has {difference}")


def check_outputs(saved: dict[str, Any], model: BatchedNetwork) -> None:
    """Refuse a model whose logits on the saved dummy batch have changed."""
    batch = Batch(*(part and torch.tensor(part) for part in saved["probe"]))
    found, wanted = model(batch.to(model.hardware.device)).cpu(), torch.tensor(saved["logits"])
    limit = _LOGIT_TOLERANCE * max(1, float(wanted.abs().max()))
    if found.shape != wanted.shape or (found - wanted).abs().max() > limit:
        raise _changed("outputs are not the same, so its config, adapter or code has changed")


def _changed(what: str) -> InputError:
    return InputError(
        f"Since the explainer was fitted, the model's {what}; give the model as it was, or fit a "
        "new explainer."
    )


def _entries(config: dict[str, Any]) -> dict[str, Any]:
    generation = GenerationConfig().to_dict().keys() - {"pad_token_id", "eos_token_id"}
    generation -= {"decoder_start_token_id"}
    kept = {
        key: _entries(value) if isinstance(value, dict) and "model_type" in value else value
        for key, value in config.items()
        if not (key.startswith(_IGNORED_KEYS) or key in generation)
        and not any(word in key for word in _DROPOUT_KEYS)
    }
    # Training fills in this default.
    if kept.get("problem_type") == "single_label_classification":
        kept["problem_type"] = None
    return json.loads(json.dumps(kept, default=str))


def _difference(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    """Describe the first entry that differs. Keys on one side only come from version changes."""
    for key in sorted(before.keys() & now.keys()):
        old, new = before[key], now[key]
        if isinstance(old, dict) and isinstance(new, dict) and key != "id2label":
            if inner := _difference(old, new):
                return f"{key}.{inner}"
        # Users often set a padding token for batching, which changes no output.
        elif old != new and not (key == "pad_token_id" and None in (old, new)):
            return f"{key} = {json.dumps(new)[:80]} instead of {json.dumps(old)[:80]}"
    return None


def _tokenizer_digest(tokenizer: UserTokenizer, max_length: int) -> str:
    vocabulary = sorted(tokenizer.raw.get_vocab().items())
    pieces = [piece for piece, _ in vocabulary[:: 1 + len(vocabulary) // _SAMPLE_WORDS]]
    words = " ".join("".join(filter(str.isalnum, piece.lstrip("Ġ"))) for piece in pieces)
    samples = [(words,), (words[:200].upper(),), *((text,) for text in _SAMPLE_TEXTS), ("a", "b")]
    found: list[Any] = [vocabulary, tokenizer.truncation_side, min([max_length, *tokenizer.limits])]
    for parts in samples:
        # A tokenizer without an unknown token raises on some of these.
        with suppress(Exception):
            inputs = tokenizer(*parts, return_token_type_ids=True)
            found.append([inputs["input_ids"], inputs["token_type_ids"]])
    return hashlib.sha256(json.dumps(found).encode()).hexdigest()


def fingerprint(network: nn.Module, tokenizer: Any, without: str | None = None) -> str:
    """Hash the weights and the vocabulary, ignoring the weights' names and order.

    Args:
        network: The network.
        tokenizer: A Hugging Face tokenizer or a `tokenizers.Tokenizer`.
        without: Skip the parameters whose names contain this.
    """
    named = network.named_parameters(remove_duplicate=False)
    weights = {weight for name, weight in named if not (without and without in f".{name}")}
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        digests = set(pool.map(_digest, weights))
    options = {"with_added_tokens": False} if isinstance(tokenizer, Tokenizer) else {}
    vocabulary = sorted(tokenizer.get_vocab(**options).items())
    return hashlib.sha256(json.dumps([sorted(digests), vocabulary]).encode()).hexdigest()


def _digest(weight: torch.Tensor) -> str:
    values = weight.detach().to("cpu", torch.float32).contiguous()
    return hashlib.sha256(values.numpy().data).hexdigest()

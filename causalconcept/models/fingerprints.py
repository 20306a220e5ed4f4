"""Noticing that a model is not the one that an explainer was fitted on, though its weights are.

Files are not hashed, since saving them again or with another release of a library changes them.
The tokenizer and the network are known by what they do, and the config by its entries.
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

# Entries that say how a network is stored, trained or reported on, and not what it computes.
_BOOKKEEPING = (
    *("_", "architectures", "auto_map", "dtype", "torch_dtype", "transformers_", "label2id"),
    *("output_", "return_dict", "use_cache", "init", "gradient_checkpointing", "torchscript"),
    *("task_specific_params", "finetuning_task", "tokenizer_class", "chunk_size_feed_forward"),
)
_TRAINING = ("dropout", "pdrop", "layerdrop")
_SAMPLE_TEXTS = (
    "The Café wasn't GOOD, 3.50 times!  Naïve\tﬁsh\n(ＡＢ) @user #tag http://a.b/c ",
    " 很好吃 おいしい อร่อย Привет مرحبا 👍🏽 e\u0301",
)
# Numbers the rules for reading a prompted model. `early_prompts` has those before any number.
READING = 2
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


def checked_fingerprint(source: Source, tokenizer: UserTokenizer, expected: Identity | None) -> str:
    """Return the model's fingerprint, and refuse the model if it is not the expected one."""
    vocabulary = tokenizer.backend or tokenizer.own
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
    """The config's entries, and a hash of what the tokenizer does, as JSON."""
    config = getattr(network, "config", None)
    entries = _entries(config.to_dict()) if isinstance(config, PreTrainedConfig) else {}
    return {"config": entries, "tokenizer": _tokenizer_digest(tokenizer, max_length)}


def describe_outputs(model: BatchedNetwork, probe: Batch) -> dict[str, Any]:
    """The network's logits on made-up tokens, which show what no config or weight does."""
    tokens = [None if part is None else part.tolist() for part in probe]
    return {"probe": tokens, "logits": model(probe).tolist(), "reading": READING}


def check_setup(saved: dict[str, Any], found: dict[str, Any], network: nn.Module) -> None:
    if saved["tokenizer"] != found["tokenizer"]:
        raise _changed("tokenizer does not split or cut texts as it did")
    before, now = saved["config"], found["config"]
    if _difference(before, now):
        # The library reads its older entries, so this puts them as it would write them today.
        with suppress(Exception):
            config: Any = network.config
            before = _entries(type(config).from_dict(copy.deepcopy(before)).to_dict())
        if difference := _difference(before, now):
            raise _changed(f"config has {difference}")


def check_outputs(saved: dict[str, Any], model: BatchedNetwork) -> None:
    probe = Batch(*(part and torch.tensor(part) for part in saved["probe"]))
    found, wanted = model(probe.to(model.hardware.device)).cpu(), torch.tensor(saved["logits"])
    limit = _LOGIT_TOLERANCE * max(1, float(wanted.abs().max()))
    if found.shape != wanted.shape or (found - wanted).abs().max() > limit:
        raise _changed("answers are not the same, so its config, adapter or code has changed")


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
        if not (key.startswith(_BOOKKEEPING) or key in generation)
        and not any(word in key for word in _TRAINING)
    }
    # Training writes down the default.
    if kept.get("problem_type") == "single_label_classification":
        kept["problem_type"] = None
    return json.loads(json.dumps(kept, default=str))


def _difference(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    """The first entry that differs. One that only either has comes from the library's release."""
    for key in sorted(before.keys() & now.keys()):
        old, new = before[key], now[key]
        if isinstance(old, dict) and isinstance(new, dict) and key != "id2label":
            if inner := _difference(old, new):
                return f"{key}.{inner}"
        # People name a padding token in order to batch, which changes no answer.
        elif old != new and not (key == "pad_token_id" and None in (old, new)):
            return f"{key} = {json.dumps(new)[:80]} instead of {json.dumps(old)[:80]}"
    return None


def _tokenizer_digest(tokenizer: UserTokenizer, max_length: int) -> str:
    vocabulary = sorted(tokenizer.own.get_vocab().items())
    pieces = [piece for piece, _ in vocabulary[:: 1 + len(vocabulary) // _SAMPLE_WORDS]]
    words = " ".join("".join(filter(str.isalnum, piece.lstrip("Ġ"))) for piece in pieces)
    samples = [(words,), (words[:200].upper(),), *((text,) for text in _SAMPLE_TEXTS), ("a", "b")]
    found: list[Any] = [vocabulary, tokenizer.cuts_from, min([max_length, *tokenizer.limits])]
    for parts in samples:
        # A tokenizer without a token for unknown words fails on them.
        with suppress(Exception):
            inputs = tokenizer(*parts, return_token_type_ids=True)
            found.append([inputs["input_ids"], inputs["token_type_ids"]])
    return hashlib.sha256(json.dumps(found).encode()).hexdigest()


def fingerprint(network: nn.Module, tokenizer: Any, without: str | None = None) -> str:
    """Hash the weights and the vocabulary, but not their names or order, which libraries change.

    Weights whose names contain `without` are left out.
    """
    named = network.named_parameters(remove_duplicate=False)
    weights = {weight for name, weight in named if not (without and without in f".{name}")}
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        digests = set(pool.map(_digest, weights))
    own = {"with_added_tokens": False} if isinstance(tokenizer, Tokenizer) else {}
    vocabulary = sorted(tokenizer.get_vocab(**own).items())
    return hashlib.sha256(json.dumps([sorted(digests), vocabulary]).encode()).hexdigest()


def _digest(weight: torch.Tensor) -> str:
    values = weight.detach().to("cpu", torch.float32).contiguous()
    return hashlib.sha256(values.numpy().data).hexdigest()

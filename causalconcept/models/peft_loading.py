"""Loading a PEFT adapter, by hub id or folder, onto its base model."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import cached_file, find_adapter_config_file

from causalconcept.errors import InputError
from causalconcept.models import checkpoint_keys, pretrained
from causalconcept.reading.hub import HUB_ID


def is_adapter(name: str) -> bool:
    """Whether a checkpoint is a PEFT adapter.

    Args:
        name: A hub id or folder.
    """
    if Path(name).is_dir() or HUB_ID.fullmatch(name):
        # If it cannot be fetched, loading it as a model reports that.
        with suppress(OSError, ValueError):
            return find_adapter_config_file(name) is not None
    return False


def has_tokenizer(name: str) -> bool:
    """Whether a tokenizer was saved with the adapter."""
    with suppress(OSError):
        return cached_file(name, "tokenizer_config.json") is not None
    return False


def load_adapter(name: str, generates: bool, trust_remote_code: bool) -> pretrained.Loaded:
    """Load the base model with its adapter. A weight counts as missing if it is in neither."""
    try:
        import peft
    except ImportError as error:
        raise InputError(f"{name} is a PEFT adapter; install the package peft.") from error
    with pretrained.explained(name, "adapter"):
        settings, weights = (
            peft.PeftConfig.from_pretrained(name),
            peft.load_peft_weights(name, "cpu"),
        )
    if not (base := settings.base_model_name_or_path):
        raise InputError(
            f"The adapter {name} does not say which model it adapts; put that in its "
            "adapter_config.json as base_model_name_or_path."
        )
    wanted = ("CAUSAL_LM", "SEQ_2_SEQ_LM") if generates else ("SEQ_CLS",)
    if settings.task_type not in (None, *wanted):
        raise InputError(
            f"The adapter {name} is for the task {settings.task_type}; give one for SEQ_CLS, or "
            "one for a language model with a prompt and label words."
        )
    # A config.json beside the adapter has the label names.
    described_in = name if Path(name, "config.json").is_file() else base
    config = pretrained.load_config(described_in, trust_remote_code)
    if not generates:
        _set_classes(config, weights, trust_remote_code)
    options = {"config": config, "ignore_mismatched_sizes": True}
    options |= {"revision": settings.revision} if settings.revision else {}
    loader = pretrained.loader_for(config, generates)
    network, missing, refusal = pretrained.load_weights(loader, base, trust_remote_code, **options)
    with pretrained.explained(name, "adapter"), torch.random.fork_rng([]):
        _set_vocabulary(network, weights)
        options = {"torch_device": "cpu", "strict_adapter_check": "ignore"}
        adapted = peft.PeftModel.from_pretrained(network, name, **options)
        # `from_pretrained` does not report missing and unexpected keys, but `load_adapter` does.
        report = adapted.load_adapter(name, adapted.active_adapter, **options)
    if report.missing_keys:
        refusal = (
            f"The adapter {name} lacks weights that its config calls for, such as "
            f"{min(report.missing_keys)}; save it again with save_pretrained."
        )
    refusal = checkpoint_keys.refusal(name, network, report.unexpected_keys) or refusal
    missing = [key for key in missing if _saved(weights, key) is None]
    return pretrained.Loaded(adapted, missing, refusal)


def _set_classes(config: Any, weights: dict[str, torch.Tensor], trust_remote_code: bool) -> None:
    """Set `config.num_labels` from the shape of the adapter's saved classification head."""
    with torch.device("meta"):
        skeleton = transformers.AutoModelForSequenceClassification.from_config(
            config, trust_remote_code=trust_remote_code
        )
    head = _saved(weights, f"{pretrained.final_linear(skeleton)}.weight")
    if head is not None and len(head) != config.num_labels:
        config.num_labels = len(head)


def _set_vocabulary(network: Any, weights: dict[str, torch.Tensor]) -> None:
    """Resize the embeddings if the adapter was trained with added tokens, such as for padding."""
    embeddings = network.get_input_embeddings()
    name = next(name for name, module in network.named_modules() if module is embeddings)
    for key in (f"{name}.weight", f"{name}.base_layer.weight"):
        if (saved := _saved(weights, key)) is not None and len(saved) != len(embeddings.weight):
            network.resize_token_embeddings(len(saved), mean_resizing=False)


def _saved(weights: dict[str, torch.Tensor], key: str) -> torch.Tensor | None:
    return weights.get(f"base_model.model.{key}")

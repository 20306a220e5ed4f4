"""Refusing a checkpoint whose unexpected or missing keys would change the model's outputs."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import transformers

# Constant buffers that older versions of transformers saved.
_BUFFER = re.compile(
    r"(^|\.)(position_ids|token_type_ids|inv_freq|masked_bias|causal_mask|version|_float_tensor"
    r"|(attn|attention)\.bias|embed_positions\.weights?|final_logits_bias)$"
)
# Pretraining heads and towers for other modalities, which the loaded class need not have.
_UNUSED = {
    *("pooler", "lm_head", "predictions", "seq_relationship", "sop_classifier", "mtp", "v_head"),
    *("vocab_transform", "vocab_layer_norm", "vocab_projector", "discriminator_predictions"),
    *("lm_predictions", "mask_predictions", "generator_predictions", "generator_lm_head"),
    *("lm_loss", "pred_layer", "embed_out"),
    *("visual", "vision_model", "vision_tower", "audio_tower", "multi_modal_projector"),
}
_SHOWN = 3


def significant_keys(network: Any, unexpected: Iterable[str]) -> list[str]:
    """Return the unexpected keys of a checkpoint, apart from unused heads and constant buffers."""
    keys = [key for key in unexpected if not _BUFFER.search(key)]
    if _custom_class(network):
        return keys
    lacked = _UNUSED - {part for name, _ in network.named_modules() for part in name.split(".")}
    return [key for key in keys if lacked.isdisjoint(key.split("."))]


def refusal(name: str, network: Any, dropped: Sequence[str]) -> str | None:
    """The error message for a checkpoint with `dropped` keys, or None if it has none."""
    if not dropped:
        return None
    more = f" and {len(dropped) - _SHOWN} more" if len(dropped) > _SHOWN else ""
    return (
        f"Loading {name} as a {type(network).__name__} would drop its weights "
        f"{', '.join(sorted(dropped)[:_SHOWN])}{more}, and so change its outputs; load it with the "
        "code that it was trained with, and pass that object in Python."
    )


def mismatch(name: str, network: Any, missing: Iterable[str]) -> str | None:
    """The error message for missing backbone weights or a custom class, or None if neither."""
    kind, body = type(network).__name__, f"{network.base_model_prefix}."
    if lacking := [key for key in missing if key.startswith(body) and ".pooler." not in key]:
        return f"{name} lacks weights of a {kind}, such as {min(lacking)}; save it again."
    # A subclass may override `forward`. Language models are exempt, as many have old class names.
    if kind.endswith("Classification") and (saved_as := _custom_class(network)):
        return (
            f"{name} was saved by the class {saved_as}, whose logits may differ from a {kind}'s; "
            f"pass the object in Python or, if they do not, name {kind} in its config.json."
        )
    return None


def _custom_class(network: Any) -> str | None:
    """The class that saved the checkpoint, if it is in neither transformers nor its remote code."""
    config = network.config
    saved_as = (config.architectures or [None])[0]
    shipped = " ".join(map(str, (getattr(config, "auto_map", None) or {}).values()))
    known = saved_as is None or saved_as in dir(transformers) or saved_as in shipped
    return None if known or saved_as == type(network).__name__ else saved_as

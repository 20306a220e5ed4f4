"""Which of the weights that loading left out of a checkpoint would have changed its answers."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import transformers

# Constants that older releases of transformers saved.
_BUFFER = re.compile(
    r"(^|\.)(position_ids|token_type_ids|inv_freq|masked_bias|causal_mask|version|_float_tensor"
    r"|(attn|attention)\.bias|embed_positions\.weights?|final_logits_bias)$"
)
# Modules that the loaded class may lack: those of pretraining and of other modalities.
_UNUSED = {
    *("pooler", "lm_head", "predictions", "seq_relationship", "sop_classifier", "mtp", "v_head"),
    *("vocab_transform", "vocab_layer_norm", "vocab_projector", "discriminator_predictions"),
    *("lm_predictions", "mask_predictions", "generator_predictions", "generator_lm_head"),
    *("lm_loss", "pred_layer", "embed_out"),
    *("visual", "vision_model", "vision_tower", "audio_tower", "multi_modal_projector"),
}
_NAMED = 3


def significant_keys(network: Any, unexpected: Iterable[str]) -> list[str]:
    """Give the `unexpected` keys of a checkpoint that are no harmless leftovers.

    Args:
        network: What the checkpoint was loaded into.
        unexpected: The checkpoint's keys that it has no place for.
    """
    keys = [key for key in unexpected if not _BUFFER.search(key)]
    if _own_class(network):
        return keys
    lacked = _UNUSED - {part for name, _ in network.named_modules() for part in name.split(".")}
    return [key for key in keys if lacked.isdisjoint(key.split("."))]


def refusal(name: str, network: Any, dropped: Sequence[str]) -> str | None:
    """The sentence that refuses the checkpoint `name`, if any of its weights were `dropped`."""
    if not dropped:
        return None
    more = f" and {len(dropped) - _NAMED} more" if len(dropped) > _NAMED else ""
    return (
        f"Loading {name} as a {type(network).__name__} would drop its weights "
        f"{', '.join(sorted(dropped)[:_NAMED])}{more}, and so change its answers; load it with the "
        "code that it was trained with, and pass that object in Python."
    )


def mismatch(name: str, network: Any, missing: Iterable[str]) -> str | None:
    """The sentence that refuses a checkpoint whose weights all load, but not as its owner's do."""
    kind, body = type(network).__name__, f"{network.base_model_prefix}."
    if lacking := [key for key in missing if key.startswith(body) and ".pooler." not in key]:
        return f"{name} lacks weights of a {kind}, such as {min(lacking)}; save it again."
    # A class may change `forward` and add no weights. Language models often have old class names.
    if kind.endswith("Classification") and (saved_as := _own_class(network)):
        return (
            f"{name} was saved by the class {saved_as}, whose logits may differ from a {kind}'s; "
            f"pass the object in Python or, if they do not, name {kind} in its config.json."
        )
    return None


def _own_class(network: Any) -> str | None:
    """The class that saved the checkpoint, if neither transformers nor the checkpoint has it."""
    config = network.config
    saved_as = (config.architectures or [None])[0]
    shipped = " ".join(map(str, (getattr(config, "auto_map", None) or {}).values()))
    known = saved_as is None or saved_as in dir(transformers) or saved_as in shipped
    return None if known or saved_as == type(network).__name__ else saved_as

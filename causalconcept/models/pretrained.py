"""Loading a Hugging Face model and its tokenizer, by hub id or folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from tokenizers import Tokenizer
from torch import nn

from causalconcept.errors import InputError, first_line, is_out_of_memory
from causalconcept.models import checkpoint_keys
from causalconcept.models.wrappers import hugging_face_part, text_config, unwrap
from causalconcept.reading.hub import HUB_ID

_LM_SUFFIXES = ("ForConditionalGeneration", "ForCausalLM", "LMHeadModel")
_OTHER_TASK_SUFFIXES = ("ForTokenClassification", "ForQuestionAnswering", "ForImageClassification")


class Loaded(NamedTuple):
    """A loaded network, and how it differs from its checkpoint."""

    network: Any
    missing: list[str]  # the keys that were initialised at random
    refusal: str | None  # the error message, if the network is not the one that was saved


def load_network(name: str, generates: bool, trust_remote_code: bool) -> Loaded:
    """Load a sequence classifier, or a language model if `generates`."""
    config = load_config(name, trust_remote_code)
    check_task(name, (config.architectures or [""])[0], generates)
    return load_weights(loader_for(config, generates), name, trust_remote_code)


def load_generator(name: str, trust_remote_code: bool) -> nn.Module:
    """Load a causal or encoder-decoder language model, and refuse any other checkpoint.

    Args:
        name: A hub id or folder.
        trust_remote_code: Whether the checkpoint may run its own code.
    """
    config = load_config(name, trust_remote_code)
    architecture = (config.architectures or [""])[0]
    problem = f"{name} does not write text; give a translator or a language model."
    if architecture.endswith(("Classification", *_OTHER_TASK_SUFFIXES)) or is_masked_lm(config):
        raise InputError(problem)
    return _complete(load_weights(loader_for(config, True), name, trust_remote_code), problem)


def load_masked(name: str, trust_remote_code: bool) -> nn.Module:
    """Load a masked language model, and refuse any other checkpoint.

    Args:
        name: A hub id or folder.
        trust_remote_code: Whether the checkpoint may run its own code.
    """
    problem = f"{name} cannot fill in masked words; give a masked language model."
    if type(load_config(name, trust_remote_code)) not in transformers.MODEL_FOR_MASKED_LM_MAPPING:
        raise InputError(problem)
    return _complete(
        load_weights(transformers.AutoModelForMaskedLM, name, trust_remote_code), problem
    )


def _complete(loaded: Loaded, if_incomplete: str) -> nn.Module:
    if loaded.missing or loaded.refusal:
        raise InputError(if_incomplete if loaded.missing else loaded.refusal)
    return loaded.network


def is_masked_lm(config: Any) -> bool:
    """Whether a config's language model is a masked one, and so cannot generate."""
    if any(getattr(config, key, False) for key in ("is_encoder_decoder", "is_decoder", "causal")):
        return False
    own_code = getattr(config, "auto_map", None) or {}
    families = transformers.MODEL_FOR_MASKED_LM_MAPPING
    return "AutoModelForMaskedLM" in own_code or any(
        kind in families for kind in type(config).__mro__
    )


def load_config(name: str, trust_remote_code: bool) -> Any:
    """Load a checkpoint's config.

    Args:
        name: A hub id or folder.
        trust_remote_code: Whether the checkpoint may run its own code.
    """
    with explained(name, "model"):
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=trust_remote_code)


def loader_for(config: Any, generates: bool) -> Any:
    """Return the transformers auto class that loads a checkpoint.

    Args:
        config: The checkpoint's config.
        generates: Whether it is wanted as a language model instead of a classifier.
    """
    if not generates:
        return transformers.AutoModelForSequenceClassification
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    if is_masked_lm(config):
        return transformers.AutoModelForMaskedLM
    return transformers.AutoModelForCausalLM


def load_weights(loader: Any, name: str, trust_remote_code: bool, **options: Any) -> Loaded:
    """Call `loader.from_pretrained` in fp32, and check its missing and unexpected keys."""
    options |= {"dtype": torch.float32, "output_loading_info": True}
    # Seed the initialisation of missing weights, so that every load gives the same model.
    with explained(name, "model"), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        network, report = loader.from_pretrained(
            name, trust_remote_code=trust_remote_code, **options
        )
    missing = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    dropped = checkpoint_keys.significant_keys(network, report["unexpected_keys"])
    refusal = checkpoint_keys.refusal(name, network, dropped)
    return Loaded(network, missing, refusal or checkpoint_keys.mismatch(name, network, missing))


def load_tokenizer(name: str, trust_remote_code: bool, revision: str | None = None) -> Any:
    """Load a checkpoint's tokenizer, and refuse a checkpoint that has none.

    Args:
        name: A hub id or folder.
        trust_remote_code: Whether the checkpoint may run its own code.
        revision: A branch or commit on the hub.
    """
    with explained(name, "tokenizer", revision):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, trust_remote_code=trust_remote_code, revision=revision
        )
    # Without its files, transformers makes one that knows only the special tokens.
    if len(set(tokenizer.get_vocab()) - set(tokenizer.all_special_tokens)) < 2:
        raise InputError(f"{name} has no tokenizer; save it there with tokenizer.save_pretrained.")
    return tokenizer


def fast_backend(tokenizer: Any) -> Tokenizer:
    """Return the `tokenizers.Tokenizer` behind a fast tokenizer, and refuse a slow one.

    Args:
        tokenizer: A Hugging Face tokenizer or a `tokenizers.Tokenizer`.
    """
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not isinstance(backend, Tokenizer):
        raise InputError(
            "The tokenizer cannot say which characters a token stands for; pass a fast Hugging "
            "Face tokenizer or a tokenizers.Tokenizer."
        )
    return backend


def max_positions(network: nn.Module) -> int | None:
    """Return the most tokens that a network's position embeddings allow, or None.

    Args:
        network: Any network.
    """
    network = hugging_face_part(network)
    positions = getattr(text_config(network), "max_position_embeddings", None)
    embeddings = getattr(unwrap(getattr(network, "base_model", network)), "embeddings", None)
    # RoBERTa counts positions from after its padding index.
    if positions and (reserved := getattr(embeddings, "padding_idx", None)) is not None:
        positions -= reserved + 1
    return positions if positions and positions > 0 else None


def final_linear(network: Any) -> str:
    """The name of the linear layer that gives a Hugging Face classifier's logits."""
    for name, module in reversed(list(network.named_modules())):
        if isinstance(module, nn.Linear) and module.out_features == network.config.num_labels:
            return name
    raise InputError("The model does not end in a linear layer; choose a lower layer.")


def check_task(name: str, architecture: str, generates: bool) -> None:
    """Refuse an architecture that is no classifier, or no language model if `generates`."""
    if architecture.endswith(_LM_SUFFIXES) and not generates:
        raise InputError(f"{name} generates text; give a prompt and a label word for each class.")
    if architecture.endswith("ForSequenceClassification") and generates:
        raise InputError(f"{name} is a classifier already; leave out the label words.")
    if architecture.endswith(_OTHER_TASK_SUFFIXES):
        raise InputError(f"{name} is a {architecture}; use a model that classifies whole texts.")


@contextmanager
def explained(name: str, part: str, revision: str | None = None) -> Iterator[None]:
    """Turn a failure to load a checkpoint into an `InputError` that says what to do.

    Args:
        name: The hub id or folder.
        part: What is being loaded: "model", "tokenizer" or "adapter".
        revision: The revision that was asked for, if any.
    """
    local = Path(name).is_dir()
    if not (local or HUB_ID.fullmatch(name)) or Path(name).is_file():
        raise InputError(f"There is no model folder {name}; give a folder or a hub id.")
    if local and part == "model" and not Path(name, "config.json").is_file():
        raise InputError(f"{name} has no config.json; give the folder that save_pretrained wrote.")
    try:
        yield
    except Exception as error:  # the libraries below raise a dozen kinds for a bad file
        if "trust_remote_code" in str(error):
            problem = f"{name} needs to run code of its own; if you trust it, allow that with "
            problem += "--trust-remote-code."
        elif isinstance(error, ImportError):
            problem = f"The {part} of {name} needs another package ({first_line(error)}); "
            problem += "install it."
        elif getattr(error, "errno", None) or is_out_of_memory(error):
            raise
        elif local or not isinstance(error, OSError):
            problem = f"The {part} in {name} cannot be loaded ({first_line(error)}); save or "
            problem += "download it again."
        else:
            problem = f"The {part} {name} is no folder here and could not be fetched from the hub; "
            problem += f"check its name, {f'its revision {revision}, ' if revision else ''}"
            problem += "your connection and your access to it."
        raise InputError(problem) from error

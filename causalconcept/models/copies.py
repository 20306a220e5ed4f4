"""Working on a user's network without changing it, and recognising it again."""

import copy
import hashlib
import json
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import nn

from causalconcept.errors import InputError, first_line


def own_copy(network: nn.Module, share_weights: bool = True) -> nn.Module:
    """A copy in evaluation mode, whose modes, hooks and device are its own.

    Shared weights take no memory and are frozen.
    """
    # An embedding with `max_norm` rewrites its weights as it runs.
    rewritten = {
        id(module.weight) for module in network.modules() if getattr(module, "max_norm", None)
    }
    known = {
        id(weight): nn.Parameter(weight.detach(), requires_grad=False)
        for weight in network.parameters()
        if share_weights and id(weight) not in rewritten
    }
    try:
        return copy.deepcopy(network, known).eval()
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f"The model cannot be copied ({first_line(error)}); pass one that holds no open files "
            "or results of earlier calls."
        ) from error


def fingerprint(network: nn.Module, tokenizer: Any) -> str:
    """Hash the weights and the vocabulary, but not their names or order, which libraries change."""
    digests = {
        hashlib.sha256(weight.detach().to("cpu", torch.float32).numpy().tobytes()).hexdigest()
        for weight in network.parameters()
    }
    own = {"with_added_tokens": False} if isinstance(tokenizer, Tokenizer) else {}
    vocabulary = sorted(tokenizer.get_vocab(**own).items())
    return hashlib.sha256(json.dumps([sorted(digests), vocabulary]).encode()).hexdigest()

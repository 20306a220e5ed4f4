"""Working on a user's network without changing it, and recognising it again."""

import copy
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from pickle import PicklingError
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import nn

from causalconcept.errors import InputError, first_line, is_out_of_memory
from causalconcept.models.holders import remove_inner_holders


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
        # No gradient can pass a weight that was made under `inference_mode`.
        if share_weights and id(weight) not in rewritten and not weight.is_inference()
    }
    try:
        copied = copy.deepcopy(network, known)
    except (RuntimeError, TypeError, PicklingError) as error:
        if is_out_of_memory(error):
            raise
        raise InputError(
            f"The model cannot be copied ({first_line(error)}); pass one that holds no open files "
            "or results of earlier calls."
        ) from error
    remove_inner_holders(copied)
    return copied.eval()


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

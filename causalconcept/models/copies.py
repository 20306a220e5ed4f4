"""Running a user's network without changing it."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from pickle import PicklingError
from typing import Any

import torch
from torch import nn
from transformers.utils import logging

from causalconcept.errors import InputError, first_line, is_out_of_memory
from causalconcept.models.wrappers import hookable_modules, remove_inner_wrappers


def copy_network(network: nn.Module, share_weights: bool = True) -> nn.Module:
    """Deep-copy a network in evaluation mode, without the wrappers around its submodules.

    Args:
        network: The network to copy.
        share_weights: Whether the copy's parameters are frozen views of the original's, which take
            no extra memory.
    """
    # An embedding with `max_norm` rewrites its weights as it runs.
    rewritten = {
        id(module.weight) for module in network.modules() if getattr(module, "max_norm", None)
    }
    memo: dict[int, Any] = {
        id(weight): nn.Parameter(weight.detach(), requires_grad=False)
        for weight in network.parameters()
        # Autograd refuses a weight that was created under `inference_mode`.
        if share_weights and id(weight) not in rewritten and not weight.is_inference()
    }
    # Non-leaf tensors, such as a pruned weight, cannot be deep-copied.
    memo |= {
        id(value): value.detach().clone()
        for module in network.modules()
        for value in (*vars(module).values(), *module.buffers(recurse=False))
        if isinstance(value, torch.Tensor) and not value.is_leaf
    }
    try:
        copied = copy.deepcopy(network, memo)
    except (RuntimeError, TypeError, PicklingError) as error:
        if is_out_of_memory(error):
            raise
        raise InputError(
            f"The model cannot be copied ({first_line(error)}); pass one that holds no open files "
            "or results of earlier calls."
        ) from error
    remove_inner_wrappers(copied)
    return copied.eval()


@contextmanager
def restoring_state(network: nn.Module) -> Iterator[None]:
    """Undo any change that a forward pass makes to the network's attributes and submodules.

    For example, BigBird permanently switches off its sparse attention after one short text.
    """
    states: list[tuple[Any, dict[str, Any]]] = [
        (state, dict(state))
        for module in hookable_modules(network)
        for state in (vars(module), module._modules, module._buffers)
    ]
    # BigBird would log that switch on every call.
    verbosity = logging.get_verbosity()
    logging.set_verbosity(max(verbosity, logging.ERROR))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        for state, before in states:
            state.update(before)
            for name in state.keys() - before.keys():
                del state[name]

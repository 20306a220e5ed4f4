"""Working on a user's network without changing it, and recognising it again."""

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
    """A copy in evaluation mode, whose modes, hooks and device are its own.

    Shared weights take no memory and are frozen.
    """
    # An embedding with `max_norm` rewrites its weights as it runs.
    rewritten = {
        id(module.weight) for module in network.modules() if getattr(module, "max_norm", None)
    }
    known: dict[int, Any] = {
        id(weight): nn.Parameter(weight.detach(), requires_grad=False)
        for weight in network.parameters()
        # No gradient can pass a weight that was made under `inference_mode`.
        if share_weights and id(weight) not in rewritten and not weight.is_inference()
    }
    # Results of earlier calls, such as a pruned weight, cannot be copied with their history.
    known |= {
        id(value): value.detach().clone()
        for module in network.modules()
        for value in (*vars(module).values(), *module.buffers(recurse=False))
        if isinstance(value, torch.Tensor) and not value.is_leaf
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
    remove_inner_wrappers(copied)
    return copied.eval()


@contextmanager
def restoring_state(network: nn.Module) -> Iterator[None]:
    """Undo what a call does to `network`, so that no answer depends on the texts before it.

    After one short text, BigBird gives up its sparse attention for good.
    """
    states: list[tuple[Any, dict[str, Any]]] = [
        (state, dict(state))
        for module in hookable_modules(network)
        for state in (vars(module), module._modules, module._buffers)
    ]
    # It would say so again at every call.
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

"""A stand-in for a GPU: CPU tensors that say they are on `cuda`, and obey a GPU's rules.

The label is on a tensor's storage, so views share it. Only calls made from Python are checked, and
so no backward pass is. Nothing is learned about speed, memory or rounding.
"""

import os
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

GPU, MEMORY = torch.device("cuda", 0), 12 * 10**9
_TO_NUMPY = {"numpy", "__array__"}
_INDEXING = {"__getitem__", "__setitem__"}
_CUDNN = {"conv1d": "conv", "conv2d": "conv", "gru": "rnn", "lstm": "rnn"}
_ATTENTION = {"scaled_dot_product_attention", "multi_head_attention_forward"}
_MATMUL = {"linear", "matmul", "__matmul__", "bmm", "einsum"}
# The argument that must be on the CPU: the lengths of packed sequences.
_LENGTHS = {"_pack_padded_sequence": 1, "_pad_packed_sequence": 1, "gru": 1, "lstm": 1}
# These compute nothing, and take tensors from anywhere.
_UNCHECKED = {"_parse_to", "device", "_has_compatible_shallow_copy_type", "__set__", "backward"}
_UNCHECKED |= {"copy_", "untyped_storage", "__repr__", "__format__"}


class DeviceFault(BaseException):
    """No `Exception`, so that no fallback in the code under test can hide it."""


def _storage(tensor):
    """Under `vmap`, that of the whole batch."""
    return torch.func.debug_unwrap(tensor).untyped_storage()


def on_gpu(tensor):
    with torch._C.DisableTorchFunction():
        return tensor.layout == torch.strided and hasattr(_storage(tensor), "on_gpu")


def _labelled(result):
    for tensor in _tensors(result):
        _storage(tensor).on_gpu = True
    return result


def _tensors(nested):
    if isinstance(nested, Tensor):
        return [nested]
    if isinstance(nested, list | tuple):
        return [one for part in nested if isinstance(part, _NESTS) for one in _tensors(part)]
    return []


_NESTS = (Tensor, list, tuple)


def _is_cuda(device):
    return isinstance(device, int) or str(device).startswith("cuda")


class FakeGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.calls = 0  # on the GPU

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, dict(kwargs or {})
        kwargs.pop("pin_memory", None)
        if name == "__get__":
            return self._attribute(func, args[0])
        if name in _UNCHECKED:
            return func(*args, **kwargs)
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._moved(name, args, kwargs)
        if name == "__deepcopy__":
            return _labelled(func(*args)) if on_gpu(args[0]) else func(*args)
        given = _tensors([args, list(kwargs.values())])
        lengths = self._lengths(name, args)
        placed = [(one, on_gpu(one)) for one in given if one is not lengths]
        there = any(flag for _, flag in placed)
        if name == "grad":
            found = func(*args, **kwargs)
            _labelled([own for own, of in zip(found, args[1], strict=True) if on_gpu(of)])
            return found
        if there:
            self._check(name, args, placed)
        if (device := kwargs.get("device")) is not None:
            wanted = _is_cuda(device)
            kwargs["device"] = "cpu" if wanted else device
            if name in ("as_tensor", "asarray", "tensor") and wanted != there:
                # These share memory with what they are given, unless they move it.
                found = func(*args, **kwargs).clone()
                return _labelled(found) if wanted else found
            there = wanted
        generator = kwargs.get("generator")
        if generator is not None and _is_cuda(generator.device) != there:
            raise DeviceFault(f"{name} got a generator on {generator.device} for another device")
        found = func(*args, **kwargs)
        if there:
            self.calls += 1
            # Their second result is lengths again.
            _labelled(found[0] if name.endswith(("padded_sequence", "packed_sequence")) else found)
        return found

    def _attribute(self, getter, tensor):
        name, found = getter.__self__.__name__, getter(tensor)
        if name not in ("device", "is_cuda", "is_cpu", "grad") or not on_gpu(tensor):
            return found
        return {"device": GPU, "is_cuda": True, "is_cpu": False, "grad": _labelled(found)}[name]

    def _moved(self, name, args, kwargs):
        tensor, *rest = args
        dtype = next((one for one in (*rest, *kwargs.values()) if type(one) is torch.dtype), None)
        device = kwargs.get("device", rest[0] if rest and rest[0] is not dtype else None)
        if name in ("cpu", "cuda"):
            device = name
        elif isinstance(device, Tensor):
            device, dtype = GPU if on_gpu(device) else device.device, device.dtype
        there = on_gpu(tensor) if device is None else _is_cuda(device)
        moved = tensor.to(
            "cpu" if there else device,
            dtype,
            copy=kwargs.get("copy", False) or there != on_gpu(tensor),
            memory_format=kwargs.get("memory_format", torch.preserve_format),
        )
        return _labelled(moved) if there else moved

    def _lengths(self, name, args):
        lengths = args[_LENGTHS[name]] if name in _LENGTHS else None
        if not isinstance(lengths, Tensor) or lengths.is_floating_point():
            return None
        if on_gpu(lengths):
            raise DeviceFault(f"{name} got its lengths on the GPU")
        return lengths

    def _check(self, name, args, placed):
        if name in _TO_NUMPY:
            raise DeviceFault("a tensor on the GPU cannot become a NumPy array")
        if name in _INDEXING:
            # Indices may stay on the CPU, but those on the GPU cannot index what is not.
            indices = _tensors([args[1]])
            if not on_gpu(args[0]) and any(one.ndim and on_gpu(one) for one in indices):
                raise DeviceFault(f"{name} got mixed devices")
            # Assigning to a slice is a copy, which may cross devices.
            if name == "__getitem__" or not any(one.ndim for one in indices):
                return
            placed = [(one, on_gpu(one)) for one in _tensors([args[0], *args[2:]])]
            if not any(flag for _, flag in placed):
                return
        # A number may stay on the CPU too, unless the result is written into it.
        in_place = name.endswith("_") and not name.endswith("__") and not placed[0][1]
        stacked = name in ("stack", "cat")
        if in_place or any(not flag and (one.ndim or stacked) for one, flag in placed):
            raise DeviceFault(f"{name} got mixed devices")
        self._check_kernel(name)

    def _check_kernel(self, name):
        cuda, cudnn = torch.backends.cuda, torch.backends.cudnn
        if torch.is_autocast_enabled("cpu"):
            if name in _ATTENTION and cuda.cudnn_sdp_enabled():
                raise DeviceFault("bf16 attention may go to cuDNN")
        elif name in _CUDNN and cudnn.enabled:
            if getattr(cudnn, _CUDNN[name]).fp32_precision == "tf32":
                raise DeviceFault(f"{name} rounds to TF32")
        elif name in _MATMUL and cuda.matmul.fp32_precision == "tf32":
            raise DeviceFault(f"{name} rounds to TF32")


class _AnyGenerator(type(torch.Generator)):
    def __instancecheck__(cls, instance):
        return isinstance(instance, torch._C.Generator)


class _Generator(torch.Generator, metaclass=_AnyGenerator):
    def __new__(cls, device="cpu"):
        made = super().__new__(cls)
        made.place = torch.device(device)
        return made

    def __init__(self, device="cpu"):
        pass

    @property
    def device(self):
        return self.place


class _Autocast(torch.autocast):
    def __init__(self, device_type, *args, **kwargs):
        super().__init__("cpu" if device_type == "cuda" else device_type, *args, **kwargs)


def _count():
    return int(os.environ.get("CUDA_VISIBLE_DEVICES") != "")


@contextmanager
def fake_gpu():
    """One GPU of 12 GB with bf16, unless CUDA_VISIBLE_DEVICES hides it."""
    cuda = {
        "device_count": _count,
        "is_available": lambda: bool(_count()),
        "current_device": lambda: 0,
        "get_device_name": lambda *_: "Fake GPU",
        "get_device_properties": lambda *_: SimpleNamespace(total_memory=MEMORY, major=9, minor=0),
        "is_bf16_supported": lambda **_: True,
        "mem_get_info": lambda *_: (MEMORY, MEMORY),
        "max_memory_reserved": lambda: 10**9,
        "synchronize": lambda *_: None,
        "is_current_stream_capturing": lambda: False,
        "get_rng_state": lambda *_: torch.get_rng_state(),
        "set_rng_state": lambda state, *_: torch.set_rng_state(state),
    }
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(torch.cuda, **cuda))
        stack.enter_context(patch.multiple(torch, Generator=_Generator, autocast=_Autocast))
        yield stack.enter_context(FakeGpu())


class _NoKernels(TorchFunctionMode):
    def __init__(self, fail):
        super().__init__()
        self.fail = fail

    def __torch_function__(self, func, types, args=(), kwargs=None):
        device = args[1] if func.__name__ == "to" and args[1:] else (kwargs or {}).get("device")
        if isinstance(device, str | torch.device) and _is_cuda(device):
            self.fail()
        return func(*args, **kwargs or {})


@contextmanager
def unusable_gpu(cause):
    """A GPU that PyPI's build of torch counts, but on which everything fails with `cause`."""

    def fail(*_):
        raise RuntimeError(cause)

    with (
        patch.multiple(torch.cuda, device_count=_count, _lazy_init=fail),
        patch.object(torch.version, "cuda", "13.0"),
        _NoKernels(fail),
    ):
        yield


def machine_with(folder, code):
    """The environment of a machine with NVIDIA's tools, where every Python runs `code` first."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(code)
    (folder / "nvidia-smi").touch(0o755)
    return {
        "PATH": os.pathsep.join([str(folder), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(folder), str(Path(__file__).parent.parent)]),
    }

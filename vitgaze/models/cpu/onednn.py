"""Send matrix products through oneDNN where it is faster than MKL.

PyTorch multiplies float32 with MKL, which leaves AVX-512 unused on AMD's processors. oneDNN, which PyTorch
also ships, uses it and is twice as fast there.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.overrides import TorchFunctionMode

# Below these, calling oneDNN costs more than it saves.
FEWEST_MULTIPLICATIONS, FEWEST_TOKENS = 2**22, 384
LOGITS_AT_ONCE = 2**21  # so that they stay in the cache
MOST_PACKED = 2**27  # bytes of weights that are kept a second time, in oneDNN's layout


def fast_products(device: torch.device) -> AbstractContextManager:
    """Run this thread's linear layers and attention on the faster library. Only rounding differs."""
    return _ThroughOneDnn() if device.type == "cpu" and _mkl_is_slow() else nullcontext()


def fast_inference(device: torch.device) -> AbstractContextManager:
    """Do as `fast_products` does, in bfloat16 too, for passes with no gradients and unchanging weights.

    It lays each weight out for oneDNN only once, however often and in whichever threads it is entered.
    """
    return _WithPackedWeights() if device.type == "cpu" and _mkl_is_slow() else nullcontext()


def has_bfloat16() -> bool:
    """Tell whether the processor multiplies bfloat16 itself, as newer AMD, Intel and Arm ones do."""
    return any(value for name, value in torch.cpu.get_capabilities().items() if name.endswith("bf16"))


@cache
def _mkl_is_slow() -> bool:
    amd = "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
    return (
        amd and torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available()
    )


class _ThroughOneDnn(TorchFunctionMode):
    precisions: tuple[torch.dtype, ...] = (torch.float32,)

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is F.linear and not kwargs and self._takes(args[0]):
            x, weight = args[:2]
            if weight.ndim == 2 and x.numel() * len(weight) >= FEWEST_MULTIPLICATIONS:
                return self._linear(x, weight, args[2] if len(args) > 2 else None)
        if func is F.scaled_dot_product_attention and len(args) == 3 and self._takes(args[0]):
            query, keys, values = args
            # Options that are off come as None, 0 or False.
            options = any(isinstance(option, Tensor) or option for option in kwargs.values())
            plain = query.ndim == 4 and query.shape == keys.shape == values.shape and not options
            if plain and query.shape[2] >= FEWEST_TOKENS and not torch.is_grad_enabled():
                return _attention(*(operand.to(_precision(query)) for operand in args))
        return func(*args, **kwargs)

    def _takes(self, x: Tensor) -> bool:
        return _precision(x) in self.precisions and not torch.compiler.is_compiling()

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return _Linear.apply(x, weight, bias)


class _WithPackedWeights(_ThroughOneDnn):
    precisions = (torch.float32, torch.bfloat16)

    def __init__(self) -> None:
        super().__init__()
        self._packed: dict[tuple[nn.Parameter, torch.dtype], Tensor] = {}
        self._bytes = 0

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        precision = _precision(x)
        ready = self._packed.get((weight, precision))  # type: ignore[arg-type]
        if ready is None:
            ready = weight.to(precision)
            # Any other weight is computed anew in each pass.
            if isinstance(weight, nn.Parameter) and self._bytes + ready.nbytes <= MOST_PACKED:
                self._bytes += ready.nbytes
                ready = torch.ops.mkldnn._reorder_linear_weight(ready.contiguous(), x.numel() // x.shape[-1])
                self._packed[weight, precision] = ready
        return _linear(x.to(precision), ready, None if bias is None else bias.to(precision))


def _precision(x: Tensor) -> torch.dtype:
    """Give the type in which PyTorch would multiply this operand."""
    return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    # The operator is the one that torch.compile emits. It takes dense operands on trust.
    if not (weight.is_mkldnn or weight.T.is_contiguous()):
        weight = weight.contiguous()
    bias = None if bias is None else bias.expand(len(weight)).contiguous()
    return torch.ops.mkldnn._linear_pointwise(x.contiguous(), weight, bias, "none", [], "")


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return _linear(x, weight, bias)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = context.saved_tensors
        for_x, for_weight, for_bias = context.needs_input_grad
        rows = gradient.reshape(-1, len(weight)).contiguous()
        return (
            _linear(rows, weight.T).view(x.shape) if for_x else None,
            _summed_products(rows, x.reshape(len(rows), -1)) if for_weight else None,
            rows.sum(0) if for_bias else None,
        )


def _summed_products(left: Tensor, right: Tensor) -> Tensor:
    """Compute leftᵀ right. oneDNN copies its first operand into row order, so the smaller copy is chosen."""
    rows, wide, narrow = len(left), left.shape[1], right.shape[1]
    if (rows + wide) * narrow < rows * wide:
        return _linear(right.T, left.T).T.contiguous()
    return _linear(left.T, right.T)


def _attention(query: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Compute attention one head at a time. Each tensor is (images, heads, tokens, channels)."""
    images, heads, tokens, channels = query.shape
    mixed = query.new_empty(images, tokens, heads, channels).transpose(1, 2)
    pieces = math.ceil(tokens**2 / LOGITS_AT_ONCE)
    for image in range(images):
        for head in range(heads):
            own_keys, own_values = keys[image, head] * channels**-0.5, values[image, head].contiguous().T
            for queries, output in zip(
                query[image, head].chunk(pieces), mixed[image, head].chunk(pieces), strict=True
            ):
                logits = _linear(queries, own_keys)
                output.copy_(_linear(torch.softmax(logits, -1, out=logits), own_values))
    return mixed

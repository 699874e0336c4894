"""Running any network on images while watching its attention, or the outputs of its layers."""

import inspect
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from vitgaze.models.backbone import Backbone

Layers = tuple[str, ...] | None  # the modules whose outputs are features; None for timm's own list of stages


class AllLayersSeen(Exception):
    """Ends a forward pass early, since nothing after the last layer that is read is needed."""


@dataclass(frozen=True)
class Attention:
    """One layer's attention. Its matrix is large, so rows are computed only on request."""

    shape: tuple[int, ...]  # images, heads, queries, keys
    rows: Callable[[slice], Tensor]  # the weights of these queries, in float32


def is_transformers(network: nn.Module) -> bool:
    """Tell whether a network is one of Hugging Face's, without importing that optional library."""
    library = sys.modules.get("transformers.modeling_utils")
    return library is not None and isinstance(network, library.PreTrainedModel)


def _run(network: nn.Module, images: Tensor) -> None:
    """Pass normalised images through every layer of a network, for whatever watches it."""
    with suppress(AllLayersSeen):
        if isinstance(network, Backbone):
            network.forward_features(images)  # its own `forward` computes only the last class token
        elif is_transformers(network):
            network(pixel_values=images, **_transformers_options(network, images))
        else:
            network(images)


def _transformers_options(network: Any, images: Tensor) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if images.ndim == 4 and "interpolate_pos_encoding" in inspect.signature(network.forward).parameters:
        options["interpolate_pos_encoding"] = True
    if network.config.model_type == "vit_mae":  # it puts the patches in the order of this noise
        patches = images[0, 0].numel() // network.config.patch_size**2
        options["noise"] = torch.arange(patches, device=images.device).expand(len(images), -1)
    return options


def watch_attention(network: nn.Module, images: Tensor, see: Callable[[Attention], None]) -> None:
    """Run a network, and call `see` on each attention that it computes."""
    with AttentionWatcher(see):
        _run(network, images)


class AttentionWatcher(TorchFunctionMode):
    """Sees attention as PyTorch computes it, after any norm, rotation or bias. The network is not touched."""

    def __init__(self, see: Callable[[Attention], None]) -> None:
        super().__init__()
        self.see = see

    def __torch_function__(self, func: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is F.scaled_dot_product_attention:
            self.see(_from_queries_and_keys(*args, **kwargs))
        if func is F.multi_head_attention_forward:
            output, weights = func(*args, **kwargs | {"need_weights": True, "average_attn_weights": False})
            self.see(_from_weights(weights))
            return output, weights.mean(1) if kwargs.get("average_attn_weights", True) else weights
        result = func(*args, **kwargs)
        if func in (F.softmax, torch.softmax, Tensor.softmax) and result.ndim == 4:
            axis = args[1] if len(args) > 1 else kwargs.get("dim")
            if axis in (-1, 3):
                self.see(_from_weights(result))
        return result


def _from_weights(weights: Tensor) -> Attention:
    return Attention(
        tuple(weights.shape), lambda queries: weights[:, :, queries].to(torch.float32, copy=True)
    )


def _from_queries_and_keys(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Attention:
    """Take the arguments of `scaled_dot_product_attention`."""
    shape = (*query.shape[:-1], key.shape[-2])
    if enable_gqa:
        key = key.repeat_interleave(query.shape[1] // key.shape[1], dim=1)
    if is_causal:
        attn_mask = torch.ones(shape[-2:], dtype=torch.bool, device=query.device).tril()

    def rows(queries: slice) -> Tensor:
        with torch.autocast(query.device.type, enabled=False):
            logits = (query[:, :, queries].float() * (scale or query.shape[-1] ** -0.5)) @ key.float().mT
        if attn_mask is not None:
            mask = attn_mask.expand(shape)[:, :, queries]
            logits = logits.masked_fill(~mask, -torch.inf) if mask.dtype == torch.bool else logits + mask
        return logits.softmax(-1)

    return Attention(shape, rows)


def watch_outputs(network: Any, layers: Layers, images: Tensor, see: Callable[[Any], None]) -> None:
    """Run a network, and call `see` on each output of these layers. Its hooks allow one thread at a time."""

    def hook(module: nn.Module, inputs: Any, output: Any) -> None:
        see(output[0] if isinstance(output, tuple | list) else output)

    with suppress(AllLayersSeen), ExitStack() as hooks:
        if layers is None:
            for output in network.forward_intermediates(images, intermediates_only=True):
                see(output)
            return
        for name in layers:
            hooks.enter_context(network.get_submodule(name).register_forward_hook(hook))
        _run(network, images)

"""The read-outs of attention. Each takes normalised images, and gives (images, maps, rows, columns).

The softmax is over all tokens; class and register entries are then dropped, without renormalising.
A video model's maps are those of its last time step.
"""

from collections.abc import Callable
from contextlib import suppress

import torch
from torch import Tensor, nn

from vitgaze.errors import InputError
from vitgaze.models.backbone import Backbone
from vitgaze.models.reading.anatomy import Anatomy, grid, is_self_attention
from vitgaze.models.reading.watching import AllLayersSeen, Attention, AttentionWatcher, watch_attention

QUERIES_AT_ONCE = 256


@torch.inference_mode()
def class_token_maps(vit: nn.Module, images: Tensor, anatomy: Anatomy) -> Tensor:
    """Read the class token's attention to each patch, for each head (Yamamoto et al. 2024, eq. 3)."""
    if isinstance(vit, Backbone):
        layers = _backbone_class_rows(vit, images)
    else:
        layers = _each_layer(vit, images, anatomy, lambda attention: attention.rows(slice(1))[:, :, 0])
    return _as_maps(torch.cat(layers, dim=1), images, anatomy)


@torch.inference_mode()
def mean_attention_maps(vit: nn.Module, images: Tensor, anatomy: Anatomy) -> Tensor:
    """Read the attention that each patch receives, as a mean over all patches' queries, for each head."""

    def received(attention: Attention) -> Tensor:
        tokens = attention.shape[2]
        pieces = _pieces(anatomy.other_tokens, tokens)
        sums = torch.stack([attention.rows(queries).sum(2) for queries in pieces])
        return sums.sum(0) / (tokens - anatomy.other_tokens)

    return _as_maps(torch.cat(_each_layer(vit, images, anatomy, received), dim=1), images, anatomy)


@torch.inference_mode()
def rollout_maps(vit: nn.Module, images: Tensor, anatomy: Anatomy) -> Tensor:
    """Roll attention out from each layer down to the input (Abnar & Zuidema 2020): one map for each layer.

    It starts from the class token or, without one, from the mean of the patches.
    """

    def mean_of_heads(attention: Attention) -> Tensor:
        return torch.cat(
            [attention.rows(queries).mean(1) for queries in _pieces(0, attention.shape[2])], dim=1
        )

    matrices = _each_layer(vit, images, anatomy, mean_of_heads)
    start = matrices[0].new_zeros(len(images), 1, matrices[0].shape[2])
    start[..., slice(1) if anatomy.class_token else slice(anatomy.other_tokens, None)] = 1
    start /= start.sum(-1, keepdim=True)
    # Going down, each layer's row joins in turn. Rows cost far less than products of whole matrices.
    rows = start[:, :0]
    with torch.autocast(images.device.type, enabled=False):
        for matrix in reversed(matrices):
            rows = torch.cat([start, rows], dim=1)
            rows = (rows + rows @ matrix) / 2  # half goes by the residual connection
    return _as_maps(rows, images, anatomy)


def _each_layer(
    vit: nn.Module, images: Tensor, anatomy: Anatomy, read: Callable[[Attention], Tensor]
) -> list[Tensor]:
    layers = []

    def see(attention: Attention) -> None:
        if is_self_attention(attention):
            layers.append(read(attention))
        if len(layers) == len(anatomy.heads):
            raise AllLayersSeen

    watch_attention(vit, images, see)
    if len(layers) < len(anatomy.heads):
        raise InputError(f"A {type(vit).__name__} ran only {len(layers)} of its {len(anatomy.heads)} layers.")
    return layers


def _backbone_class_rows(backbone: Backbone, images: Tensor) -> list[Tensor]:
    """Use our backbone's faster pass, whose last block has one query, the class token's, per head."""
    layers: list[Tensor] = []

    def see(attention: Attention) -> None:
        last = len(layers) == len(backbone.blocks) - 1
        layers.append(attention.rows(slice(None) if last else slice(1)).flatten(1, 2))
        if last:
            raise AllLayersSeen

    with AttentionWatcher(see), suppress(AllLayersSeen):
        backbone(images)
    return layers


def _pieces(first: int, end: int) -> list[slice]:
    return [slice(start, start + QUERIES_AT_ONCE) for start in range(first, end, QUERIES_AT_ONCE)]


def _as_maps(by_token: Tensor, images: Tensor, anatomy: Anatomy) -> Tensor:
    shape = grid((images.shape[-1], images.shape[-2]), anatomy.patch_size)
    return by_token[..., anatomy.other_tokens :].unflatten(-1, (anatomy.time_steps, *shape))[:, :, -1]

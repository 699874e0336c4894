"""The ways of reading maps from a network, and which of them a network allows."""

from collections.abc import Callable
from typing import Final

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vitgaze.errors import InputError
from vitgaze.models.reading.anatomy import Anatomy, grid
from vitgaze.models.reading.attention import class_token_maps, mean_attention_maps, rollout_maps
from vitgaze.models.reading.watching import AllLayersSeen, watch_outputs

CLASS: Final = "class"
MEAN: Final = "mean"
ROLLOUT: Final = "rollout"
FEATURES: Final = "features"


@torch.inference_mode()
def feature_maps(network: nn.Module, images: Tensor, anatomy: Anatomy) -> Tensor:
    """Read the length of the feature vector at each place, as (images, layers, rows, columns)."""
    size, layouts = (images.shape[-1], images.shape[-2]), iter(anatomy.layouts)
    maps: list[Tensor] = []

    def see(output: Tensor) -> None:
        if not (layout := next(layouts)):
            return
        strength = torch.linalg.vector_norm(output.float(), dim=layout.channel_axis)
        if layout.token_stride:
            strength = strength[:, layout.other_tokens :].unflatten(1, grid(size, layout.token_stride))
        maps.append(_resampled(strength[:, None], grid(size, anatomy.patch_size)))
        if len(maps) == len(maps_per_layer(anatomy, FEATURES)):
            raise AllLayersSeen

    watch_outputs(network, anatomy.layers, images, see)
    return torch.cat(maps, dim=1)


def _resampled(maps: Tensor, shape: tuple[int, int]) -> Tensor:
    """Average a finer grid, and interpolate a coarser one. A constant map stays exactly constant."""
    if maps.shape[2:] == shape:
        return maps
    lowest = maps.amin((2, 3), keepdim=True)
    return lowest + F.interpolate(
        maps - lowest, shape, mode="area" if maps.shape[3] > shape[1] else "bilinear"
    )


READOUTS: dict[str, Callable[[nn.Module, Tensor, Anatomy], Tensor]] = {
    CLASS: class_token_maps,
    MEAN: mean_attention_maps,
    ROLLOUT: rollout_maps,
    FEATURES: feature_maps,
}


def choose_readout(anatomy: Anatomy, wanted: str | None = None) -> str:
    """Check that a network allows the wanted read-out. The default is the first that it allows."""
    reasons = {}
    if not anatomy.heads:
        reasons = dict.fromkeys(
            [CLASS, MEAN, ROLLOUT], "Its layers do not all attend over one grid of patches"
        )
    elif not anatomy.class_token:
        reasons[CLASS] = "It has no class token"
    if not any(anatomy.layouts):
        reasons[FEATURES] = "None of its blocks gives a grid of features"
    allowed = [readout for readout in READOUTS if readout not in reasons]
    if wanted and wanted not in allowed:
        reason = reasons.get(wanted, "There is no such read-out")
        raise InputError(f"{reason}, so @{wanted} cannot be read. Use @{' or @'.join(allowed)}.")
    return wanted or allowed[0]


def maps_per_layer(anatomy: Anatomy, readout: str) -> list[int]:
    """Count the maps that a read-out gives for each layer."""
    if readout == FEATURES:
        return [1 for layout in anatomy.layouts if layout]
    return [1 if readout == ROLLOUT else heads for heads in anatomy.heads]

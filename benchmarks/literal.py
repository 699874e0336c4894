"""The paper's method written the plain way: the baseline of the benchmarks, and an oracle for the tests."""

import numpy as np
import torch
from kornia.filters import box_blur
from numpy.typing import NDArray
from scipy.optimize import least_squares
from torch import Tensor

from vitgaze.models.backbone import Backbone


@torch.inference_mode()
def attention(vit: Backbone, images: Tensor) -> Tensor:
    """(batch, layer, head, rows, columns), from full matrices: once to read them, once to go on."""

    def full(block: torch.nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        layer = block.attn
        query, keys, values = (
            layer.qkv(block.norm1(x)).unflatten(2, (3, layer.num_heads, -1)).permute(2, 0, 3, 1, 4)
        )
        weights = (query @ keys.mT * layer.scale).softmax(-1)
        return layer.proj((weights @ values).transpose(1, 2).flatten(2)), weights

    patches = vit.patch_embed(images)
    x, rows = vit._pos_embed(patches), []
    for block in vit.blocks:
        rows.append(full(block, x)[1][:, :, 0, 1:].clone())
        x = x + full(block, x)[0]
        x = x + block.mlp(block.norm2(x))
    return torch.stack(rows, dim=1).unflatten(-1, patches.shape[1:3])


def blurred(maps: Tensor, patch_size: int) -> Tensor:
    """(maps, rows, columns) → (maps, height, width): enlarged, then box-blurred over two patches."""
    enlarged = torch.nn.functional.interpolate(maps[None], scale_factor=patch_size, mode="nearest")
    return box_blur(enlarged, 2 * patch_size, separable=False)[0]


def gaze(vit: Backbone, images: Tensor) -> Tensor:
    """(batch, layer, head, xy)."""
    maps = attention(vit, images)
    best = torch.stack(
        [blurred(layer, vit.architecture.patch_size).flatten(1).argmax(1) for layer in maps.flatten(0, 1)]
    )
    return torch.stack([best % images.shape[3], best // images.shape[3]], dim=-1).unflatten(0, maps.shape[:2])


def distances(scanpaths: NDArray, people: NDArray) -> NDArray:
    return np.array(
        [np.nanmedian(np.linalg.norm(people - scanpath, axis=2), axis=1) for scanpath in scanpaths]
    )


def placement(landmarks: NDArray, wanted: NDArray, starts: int = 10, seed: int = 0) -> NDArray:
    """The best of several random starts of SciPy's least squares, for one newcomer."""

    def errors(point: NDArray) -> NDArray:
        return np.linalg.norm(landmarks - point, axis=1) - wanted

    dimensions = landmarks.shape[1]
    guesses = np.random.default_rng(seed).normal(0, wanted.mean() / dimensions**0.5, (starts, dimensions))
    return min((least_squares(errors, guess) for guess in guesses), key=lambda fit: fit.cost).x

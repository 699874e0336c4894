"""Every attention head of a ViT, as a viewer."""

import hashlib
import math
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from vitgaze.errors import InputError
from vitgaze.models.attention import class_attention
from vitgaze.models.cores import side_by_side
from vitgaze.models.model import Model, normalise
from vitgaze.viewers.gaze_points import MAX_PIXELS, input_size, peaks
from vitgaze.viewers.viewer import Frames, Sight, Viewer

# Tokens per forward pass: a CPU is fastest while activations fit its cache, a GPU when it is full.
CPU_TOKENS, GPU_TOKENS = 1400, 65_536
CPU_ACTIVATIONS = 2**23  # tokens × width in all passes that run side by side: about 500 MB


class Heads(Viewer):
    """One scanpath per layer and head, in that order. It runs on the device that the model is on.

    Args:
        max_pixels: larger frames are shrunk to about this area.
        frame_scale: a fixed factor to use instead, where a data set prescribes one.
        precision: `float32`, or `float16` for matrix products on a GPU.
    """

    def __init__(
        self,
        model: Model,
        max_pixels: int = MAX_PIXELS,
        frame_scale: float | None = None,
        precision: str = "float32",
    ) -> None:
        self.model, self.max_pixels, self.frame_scale, self.precision = (
            model,
            max_pixels,
            frame_scale,
            precision,
        )
        self.patch_size: int = model.vit.patch_embed.patch_size[0]
        depth, heads = len(model.vit.blocks), model.vit.blocks[0].attn.num_heads
        layer, head = np.indices((depth, heads)).reshape(2, -1) + 1
        self.labels = pd.DataFrame(
            {"kind": "vit", **model.labels, "depth": depth, "layer": layer, "head": head}
        )

    @cached_property
    def fingerprint(self) -> str:
        vit = self.model.vit
        # The printed network names its class, norms and activations; the labels, its heads.
        shape = [
            repr(vit),
            len(self.labels),
            self.model.mean,
            self.model.std,
            next(vit.parameters()).device.type,
        ]
        digest = hashlib.sha256(repr([shape, self.max_pixels, self.frame_scale, self.precision]).encode())
        for name, tensor in [*vit.named_parameters(), *vit.named_buffers()]:
            digest.update(name.encode() + tensor.detach().cpu().numpy().tobytes())
        return digest.hexdigest()

    def input_size(self, size: tuple[int, int]) -> tuple[int, int]:
        scale = self.frame_scale or min(1, math.sqrt(self.max_pixels / math.prod(size)))
        return input_size(size, self.patch_size, scale)

    def prepare(self, frames: Frames) -> None:
        frames.resized(self.input_size(frames.size))

    def look(self, frames: Frames) -> NDArray[np.float32]:
        return self.gaze(self.attention(frames), frames.size)

    def see(self, frames: Frames) -> Sight:
        maps = self.attention(frames)
        return Sight(self.gaze(maps, frames.size), maps.cpu().numpy())

    def for_stills(self) -> "Heads":
        return Heads(self.model, self.max_pixels, None, self.precision)  # frame_scale is the data set's

    def attention(self, frames: Frames) -> Tensor:
        """(frames, layer × head, rows, columns), on the model's device."""
        model, size = self.model, self.input_size(frames.size)
        device = next(model.vit.parameters()).device
        images = torch.from_numpy(frames.resized(size)).to(device).permute(0, 3, 1, 2)
        on_cpu, tokens = device.type == "cpu", math.prod(size) // self.patch_size**2
        per_pass = max(1, (CPU_TOKENS if on_cpu else GPU_TOKENS) // tokens)
        at_once = CPU_ACTIVATIONS // (per_pass * tokens * model.vit.embed_dim) if on_cpu else 1

        def read(batch: Tensor) -> Tensor:
            with torch.autocast(device.type, torch.float16, enabled=self.precision == "float16"):
                return class_attention(model.vit, normalise(batch, model.mean, model.std))

        maps = torch.cat(side_by_side(read, images.split(per_pass), at_once))
        if not maps.isfinite().all():
            advice = " Try precision=float32." if self.precision == "float16" else ""
            raise InputError(f"The attention of '{model.labels['name']}' is not finite.{advice}")
        return maps.flatten(1, 2)

    def gaze(self, maps: Tensor, size: tuple[int, int]) -> NDArray[np.float32]:
        """(..., rows, columns) maps → (..., xy) in the pixels of a frame of this size."""
        points = peaks(maps, self.patch_size).cpu().numpy()
        return (points * np.divide(size, self.input_size(size))).astype(np.float32)

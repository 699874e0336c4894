"""A network as a viewer: every attention head, or every layer, gives a scanpath."""

import hashlib
import math
from copy import copy
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from vitgaze.errors import InputError
from vitgaze.models.cpu.onednn import fast_inference, has_bfloat16
from vitgaze.models.cpu.parallel import side_by_side
from vitgaze.models.model import Model, evaluating, full_float32, keeping_random_state, normalise
from vitgaze.models.reading.anatomy import examine
from vitgaze.models.reading.readouts import CLASS, FEATURES, READOUTS, choose_readout, maps_per_layer
from vitgaze.models.reading.watching import is_transformers
from vitgaze.results.schema import Kind
from vitgaze.viewers.frames import Frames, Image
from vitgaze.viewers.input_size import DEFAULT_MAX_PIXELS, input_size
from vitgaze.viewers.peaks import peaks
from vitgaze.viewers.viewer import MapViewer, Prediction, has_patched_methods

# Tokens per forward pass: a CPU is fastest while activations fit its cache, a GPU when it is full.
CPU_TOKENS, GPU_TOKENS = 1400, 65_536
CPU_ACTIVATIONS = 2**23  # tokens × width in all passes that run side by side: about 500 MB
LOW_PRECISIONS = {"bfloat16": torch.bfloat16, "float16": torch.float16}
LIBRARIES = ("torch", "torchvision", "timm", "transformers", "vitgaze")


class Heads(MapViewer):
    """One scanpath per layer and head, in that order. It runs on the device that the model is on.

    A layer with a single map has only head 1.

    Args:
        max_pixels: larger frames are shrunk to about this area.
        frame_scale: a fixed factor to use instead, where a data set prescribes one.
        precision: `float32`, or `bfloat16` or `float16` for the matrix products.
    """

    def __init__(
        self,
        model: Model,
        max_pixels: int = DEFAULT_MAX_PIXELS,
        frame_scale: float | None = None,
        precision: str = "float32",
    ) -> None:
        self.model, self.precision = model, precision
        self.max_pixels, self.frame_scale = max_pixels, frame_scale
        try:
            self.anatomy = examine(model.network)
            self.readout = choose_readout(self.anatomy, model.readout)
            if model.stride > 1 and self.anatomy.frames == 1:
                raise InputError("It sees one frame at a time, so it takes no @stride.")
        except InputError as error:
            name = model.labels.get("name", type(model.network).__name__)
            raise InputError(f"Cannot read '{name}'. {error}") from error
        if precision == "bfloat16" and next(model.network.parameters()).is_cpu and not has_bfloat16():
            raise InputError("This processor has no bfloat16, so it would be slower. Use precision=float32.")
        self.patch_size = self.anatomy.patch_size
        self.earlier_frames = (self.anatomy.frames - 1) * model.stride
        counts = maps_per_layer(self.anatomy, self.readout)
        layer = np.repeat(np.arange(len(counts)), counts) + 1
        head = np.concatenate([np.arange(count) for count in counts]) + 1
        labels = {"kind": Kind.VIT, **model.labels, "readout": self.readout, "depth": len(counts)}
        self.labels = pd.DataFrame({**labels, "layer": layer, "head": head})

    @property
    def fingerprint(self) -> str | None:
        vit = self.model.network
        if any(map(_runs_user_code, vit.modules())):
            return None
        # The printed network names its classes, norms and activations.
        network = [repr(vit), [_settings(module) for module in vit.modules()]]
        inputs = [self.model.mean, self.model.std, self.max_pixels, self.frame_scale, self.patch_size]
        reading = [self.readout, self.model.stride, self.anatomy, _configuration(vit)]
        arithmetic = [next(vit.parameters()).device.type, self.precision]
        digest = hashlib.sha256(repr([network, inputs, reading, arithmetic]).encode())
        for name, tensor in [*vit.named_parameters(), *vit.named_buffers()]:
            digest.update(name.encode() + tensor.detach().cpu().numpy().tobytes())
        return digest.hexdigest()

    def input_size(self, size: tuple[int, int]) -> tuple[int, int]:
        if self.anatomy.fixed_size:
            return self.anatomy.fixed_size
        scale = self.frame_scale or min(1, math.sqrt(self.max_pixels / math.prod(size)))
        return input_size(size, self.anatomy.size_step, scale)

    def prepare(self, frames: Frames) -> None:
        for stack in self._stacks(frames):
            for image in stack:
                frames.resize(image, self.input_size(frames.size))

    def predict(self, frames: Frames) -> Prediction:
        maps = self.attention(frames)
        return Prediction(self.gaze(maps, frames.size), maps)

    def for_stills(self) -> "Heads":
        viewer = copy(self)
        viewer.frame_scale = None  # it is the data set's
        return viewer

    def attention(self, frames: Frames) -> Tensor:
        """Compute the maps (frames, layer × head, rows, columns), on the model's device."""
        model, size = self.model, self.input_size(frames.size)
        device = next(model.network.parameters()).device
        on_cpu, tokens = device.type == "cpu", self.anatomy.frames * math.prod(size) // self.patch_size**2
        per_pass = max(1, (CPU_TOKENS if on_cpu else GPU_TOKENS) // tokens)
        at_once = CPU_ACTIVATIONS // (per_pass * tokens * self.anatomy.width)
        if not on_cpu or self.readout != CLASS:  # the others hold large matrices, or hook the network
            at_once = 1
        stacks = [[frames.resize(image, size) for image in stack] for stack in self._stacks(frames)]
        products = fast_inference(device)  # anew for each batch, since a network may learn in between

        def read(positions: Tensor) -> Tensor:
            images = torch.from_numpy(np.array([stacks[position] for position in positions.tolist()]))
            images = images.to(device).squeeze(1).movedim(-1, -3)  # only a video model keeps the axis of time
            images = normalise(images, model.mean, model.std)
            lowered = LOW_PRECISIONS.get(self.precision)
            with torch.autocast(device.type, lowered, enabled=lowered is not None), products:
                return READOUTS[self.readout](model.network, images, self.anatomy)

        try:
            with evaluating(model.network), keeping_random_state(device), full_float32():
                maps = torch.cat(side_by_side(read, torch.arange(len(stacks)).split(per_pass), at_once))
        except (RuntimeError, AssertionError) as error:  # some networks take only certain sizes
            raise InputError(
                f"'{model.labels.get('name')}' fails on {size[0]} × {size[1]} pixels: {error}"
            ) from error
        if not maps.isfinite().all():
            advice = " Try precision=float32." if self.precision != "float32" else ""
            what = "feature strength" if self.readout == FEATURES else "attention"
            raise InputError(f"The {what} of '{model.labels['name']}' is not finite.{advice}")
        return maps

    def _stacks(self, frames: Frames) -> list[list[Image]]:
        """List the frames that the network sees for each image. A clip's first stands for any before it."""
        steps_back = range(self.earlier_frames, -1, -self.model.stride)
        histories = [[*earlier, image] for earlier, image in zip(frames.earlier, frames.images, strict=True)]
        return [[history[max(0, len(history) - 1 - back)] for back in steps_back] for history in histories]

    def gaze(self, maps: Tensor, size: tuple[int, int]) -> NDArray[np.float32]:
        """Find the (..., xy) peaks of (..., rows, columns) maps, in the pixels of a frame of this size."""
        points = peaks(maps, self.patch_size).cpu().numpy()
        rows, columns = maps.shape[-2:]
        scale = np.divide(size, (columns * self.patch_size, rows * self.patch_size))
        return (points * scale).astype(np.float32)


def _runs_user_code(module: nn.Module) -> bool:
    """Tell whether a module has hooks, patched methods or a class of the user's, which no hash covers."""
    library = type(module).__module__.partition(".")[0] in LIBRARIES
    hooked = bool(module._forward_hooks or module._forward_pre_hooks)
    return not library or hooked or has_patched_methods(module)


def _configuration(network: Any) -> list[str]:
    """Give the settings of a transformers model, with the version of that library."""
    if not is_transformers(network):
        return []
    return [network.config.to_json_string(), metadata.version("transformers")]


def _settings(module: nn.Module) -> dict[str, object]:
    """List the plain attributes, such as the number of heads, that affect a module's output."""
    plain = {name: value for name, value in vars(module).items() if isinstance(value, int | float | str)}
    return {name: value for name, value in plain.items() if name not in ("training", "fused_attn")}

"""Tiny untrained networks, a viewer that stares, and the settings of a quick job."""

import numpy as np
import pandas as pd
import torch

from vitgaze.models.backbone import Architecture, Backbone
from vitgaze.models.snapshot import save_snapshot
from vitgaze.viewers.viewer import Viewer

QUICK = {"frame_step": 10, "popout_arrays": 0, "sample_frames": 0, "bootstrap": 0, "progress": False}


def network(folder, method="dino", depth=3, seed=1, patch_size=16):
    torch.manual_seed(1000 * len(method) + 10 * depth + (seed or 0))
    vit = Backbone(Architecture(depth, width=24, heads=6, patch_size=patch_size, image_size=64))
    for block in vit.blocks:
        torch.nn.init.normal_(block.attn.qkv.weight, std=0.3)
    variant = f"{method}-d{depth}-p{patch_size}" + "-official" * (seed is None)
    path = folder / f"{variant}-s{seed}.safetensors"
    save_snapshot(vit, {"model": "vit_s", "method": method, "seed": seed, "variant": variant}, path)
    return str(path)


class Stare(Viewer):
    def __init__(self, name, point):
        self.labels, self.point = pd.DataFrame({"kind": ["control"], "name": [name]}), point

    def look(self, frames):
        return np.tile(np.float32(self.point), (len(frames.images), 1, 1))

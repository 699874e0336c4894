"""Backbones from checkpoint files: ours, official DINO's and DeiT's, and timm's."""

import argparse
import json
import logging
import math
import pickle
import re
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import torch
from numpy._core.multiarray import scalar
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor

from vitgaze.errors import InputError
from vitgaze.models.backbone import Architecture
from vitgaze.models.model import Model
from vitgaze.models.pretrained import load_timm
from vitgaze.models.snapshot import KEY, check_version, restore

log = logging.getLogger(__name__)

# All that the official training programs store beside tensors. Nothing else is ever unpickled.
ALLOWED: list[Any] = [
    argparse.Namespace,
    (PurePosixPath, "pathlib.PosixPath"),
    (PurePosixPath, "pathlib._local.PosixPath"),
    np.dtype,
    np.dtypes.Float64DType,
    scalar,
    (scalar, "numpy.core.multiarray.scalar"),  # its name under NumPy 1
]
HEADS_BY_WIDTH = {192: ("vit_ti", 3), 384: ("vit_s", 6), 768: ("vit_b", 12), 1024: ("vit_l", 16)}


def load_checkpoint(path: Path) -> Model:
    """Load the backbone that is evaluated: DINO's teacher, or DeiT's plain weights."""
    try:
        return _from_safetensors(path) if path.suffix.lower() == ".safetensors" else _from_torch(path)
    except InputError as error:
        raise InputError(f"Cannot load {path}. {error}") from error


def read_torch_file(path: Path) -> dict[str, Any]:
    try:
        with torch.serialization.safe_globals(ALLOWED):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file can fail anywhere in the unpickler
        if isinstance(error, pickle.UnpicklingError) and (found := re.search(r"GLOBAL (\S+)", str(error))):
            raise InputError(f"It holds a {found[1]}, which is not safe to unpickle.") from error
        raise InputError(f"It is damaged, or not a PyTorch checkpoint ({type(error).__name__}).") from error
    if not isinstance(content, dict):
        raise InputError(f"It holds a {type(content).__name__}, not named weights.")
    return content


def _from_safetensors(path: Path) -> Model:
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata() or {}
    except SafetensorError as error:
        raise InputError(f"It is damaged, or not a safetensors file ({error}).") from error
    if KEY in header:
        return _from_ours(load_file(path), json.loads(header[KEY]))
    config = path.with_name("config.json")
    if path.name == "model.safetensors" and config.is_file() and b'"architecture"' in config.read_bytes():
        return load_timm(f"local-dir:{path.parent}")
    return _from_plain_names(load_file(path), path, {})


def _from_torch(path: Path) -> Model:
    content = read_torch_file(path)
    if KEY in content:
        prefix, state = content[KEY]["backbone"] + ".", content["state_dict"]
        weights = {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}
        return _from_ours(weights, content[KEY])
    epoch = content.get("epoch")
    if "teacher" in content:
        log.info("%s: a DINO checkpoint; taking the teacher.", path)
        return _from_plain_names(content["teacher"], path, {"method": "dino", "epoch": epoch})
    if "model" in content:
        log.info("%s: taking the weights under 'model'.", path)
        # Others use this key too; a classifier shows that it was trained on labels. DeiT counts from 0.
        labels = {"method": "supervised", "epoch": None if epoch is None else epoch + 1}
        return _from_plain_names(content["model"], path, labels if "head.weight" in content["model"] else {})
    return _from_plain_names(content, path, {})


def _from_ours(weights: dict[str, Tensor], description: dict[str, Any]) -> Model:
    check_version(description)
    return restore(weights, Architecture(**description["architecture"]), description["labels"])


def _from_plain_names(state: dict[str, Any], path: Path, labels: dict[str, Any]) -> Model:
    weights = {re.sub(r"^(module\.)?(backbone\.)?", "", str(name)): value for name, value in state.items()}
    weights = {name: value for name, value in weights.items() if not name.startswith("head.")}
    if not {"cls_token", "pos_embed", "patch_embed.proj.weight"} <= weights.keys():
        first = ", ".join(list(weights)[:4])
        raise InputError(f"Its layout is not that of vitgaze, DINO, DeiT or timm (it holds {first}, …).")
    width, _, patch_size, _ = weights["patch_embed.proj.weight"].shape
    if width not in HEADS_BY_WIDTH:
        raise InputError(f"It does not say how many heads it has, and a width of {width} is no standard ViT.")
    model, heads = HEADS_BY_WIDTH[width]
    log.info(
        "%s: read as %s with %d heads and ImageNet normalisation, as in DINO and DeiT.", path, model, heads
    )
    depth = len({name.split(".")[1] for name in weights if name.startswith("blocks.")})
    image_size = math.isqrt(weights["pos_embed"].shape[1] - 1) * patch_size
    return restore(
        weights, Architecture(depth, width, heads, patch_size, image_size), {"model": model, **labels}
    )

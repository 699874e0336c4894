"""Our own backbone files: safetensors under timm's names, with a description in the header."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor

from vitgaze.errors import InputError
from vitgaze.models.backbone import Architecture, Backbone
from vitgaze.models.model import Model

FORMAT_VERSION = 1
KEY = "vitgaze"  # of the description, in a safetensors header or a training checkpoint


def describe(backbone: Backbone, labels: dict[str, Any]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "architecture": asdict(backbone.architecture), "labels": labels}


def check_version(description: dict[str, Any]) -> None:
    if (version := description["format_version"]) > FORMAT_VERSION:
        raise InputError(f"It has checkpoint format {version}, from a newer vitgaze. Upgrade to read it.")


def save_snapshot(backbone: Backbone, labels: dict[str, Any], path: Path) -> None:
    weights = {name: tensor.cpu().contiguous() for name, tensor in backbone.state_dict().items()}
    save_file(weights, path, metadata={KEY: json.dumps(describe(backbone, labels))})


def restore(weights: dict[str, Tensor], architecture: Architecture, labels: dict[str, Any]) -> Model:
    """Build a backbone from exactly these weights; a missing, extra or misshapen tensor is an error."""
    with torch.device("meta"):
        backbone = Backbone(architecture)
    expected = backbone.state_dict()
    problems = [f"{name} is missing" for name in expected if name not in weights]
    for name, tensor in weights.items():
        if name not in expected:
            problems.append(f"{name} is not part of a plain ViT")
        elif tensor.shape != expected[name].shape:
            problems.append(f"{name} has shape {list(tensor.shape)}, not {list(expected[name].shape)}")
    if problems:
        more = f", and {len(problems) - 3} more" if len(problems) > 3 else ""
        raise InputError(f"Its weights do not fit: {'; '.join(problems[:3])}{more}.")
    backbone.load_state_dict({name: tensor.float() for name, tensor in weights.items()}, assign=True)
    return Model(backbone.eval(), labels)


def export(model: Model, folder: Path) -> None:
    """Write a folder that `timm.create_model("local-dir:…", pretrained=True)` loads."""
    if not isinstance(model.vit, Backbone):
        raise InputError("This model is timm's own already; there is nothing to export.")
    architecture = model.vit.architecture
    config = {
        "architecture": "vit_small_patch16_224",  # any plain ViT: model_args gives the true shape
        "num_classes": 0,
        "model_args": architecture.timm_arguments(),
        "pretrained_cfg": {
            "input_size": [3, architecture.image_size, architecture.image_size],
            "fixed_input_size": True,
            "interpolation": "bicubic",
            "crop_pct": 0.875,
            "mean": model.mean,
            "std": model.std,
            "num_classes": 0,
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    save_snapshot(model.vit, model.labels, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config, indent=2))

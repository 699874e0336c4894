import argparse
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from timm.models._hub import save_for_hf

from vitgaze import InputError
from vitgaze.commands.cli import main
from vitgaze.models.backbone import Architecture, Backbone
from vitgaze.models.checkpoints import load_checkpoint
from vitgaze.models.snapshot import describe, save_snapshot
from vitgaze.viewers.catalogue import load_models

SHAPE = Architecture(depth=2, width=192, heads=3, patch_size=16, image_size=32)


@pytest.fixture(scope="module")
def plain():
    return dict(Backbone(SHAPE).state_dict())


def prefixed(prefix, weights):
    return {prefix + name: value for name, value in weights.items()}


def dino_training(plain, backbone="backbone.", head="mlp"):
    extra = {f"head.{head}.0.weight": torch.ones(4, 192), "head.last_layer.weight_g": torch.ones(8, 1)}
    return {
        "student": prefixed("module." + backbone, {name: -value for name, value in plain.items()}),
        "teacher": prefixed(backbone, plain) | extra,
        "optimizer": {"param_groups": [{"lr": np.float64(1e-3)}]},
        "epoch": 300,
        "args": argparse.Namespace(arch="vit_tiny", output_dir=Path("runs")),
    }


def deit_training(plain):
    model = plain | {"head.weight": torch.ones(10, 192), "head.bias": torch.ones(10)}
    return {"model": model, "model_ema": {}, "epoch": 299, "args": argparse.Namespace(lr=5e-4)}


@pytest.mark.parametrize(
    ("layout", "labels"),
    [
        (dict, {}),
        (dino_training, {"method": "dino", "epoch": 300}),
        (lambda plain: dino_training(plain, "", "projection_head"), {"method": "dino", "epoch": 300}),
        (lambda plain: dino_training(plain, "module.backbone."), {"method": "dino", "epoch": 300}),
        (deit_training, {"method": "supervised", "epoch": 300}),
        (lambda plain: {"model": deit_training(plain)["model"]}, {"method": "supervised", "epoch": None}),
    ],
)
def test_official_layouts(tmp_path, plain, layout, labels):
    torch.save(layout(plain), tmp_path / "checkpoint.pth")
    model = load_checkpoint(tmp_path / "checkpoint.pth")
    torch.testing.assert_close(dict(model.vit.state_dict()), plain, atol=0, rtol=0)
    assert (model.vit.architecture, model.labels) == (SHAPE, {"model": "vit_ti", **labels})


def test_a_file_written_under_numpy_1(tmp_path, plain):
    torch.save(dino_training(plain), tmp_path / "new.pth")
    with zipfile.ZipFile(tmp_path / "new.pth") as new, zipfile.ZipFile(tmp_path / "old.pth", "w") as old:
        assert b"numpy._core" in new.read("new/data.pkl")
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(b"numpy._core", b"numpy.core"))
    assert load_checkpoint(tmp_path / "old.pth").labels["method"] == "dino"


def test_the_papers_published_folder(tmp_path, plain):
    for method, layout in [("dino", dino_training), ("supervised", deit_training)]:
        for trial in ("01", "02"):
            (tmp_path / method / trial / "2layers").mkdir(parents=True)
            torch.save(layout(plain), tmp_path / method / trial / "2layers/checkpoint.pth")
    found = [(m.labels["name"], m.labels["variant"], m.labels["seed"]) for m in load_models(tmp_path)]
    variants = ["published-dino-d2", "published-supervised-d2"]
    assert found == [(f"{variant}-s{seed}", variant, seed) for variant in variants for seed in (1, 2)]
    assert len(load_models(tmp_path / "dino")) == 2


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_other_objects_are_never_unpickled(tmp_path, plain):
    torch.save({"model": plain, "extra": LeavesAMark(tmp_path / "mark")}, tmp_path / "odd.pth")
    with pytest.raises(InputError, match="not safe to unpickle"):
        load_checkpoint(tmp_path / "odd.pth")
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights.pop("blocks.1.mlp.fc2.bias"), "blocks.1.mlp.fc2.bias is missing"),
        (lambda weights: weights.update(dist_token=torch.ones(1)), "dist_token is not part of a plain ViT"),
        (lambda weights: weights.update(pos_embed=torch.ones(1, 6, 192)), "pos_embed has shape"),
        (lambda weights: weights.pop("cls_token"), "layout is not that of"),
    ],
)
def test_loading_is_strict(tmp_path, plain, change, message):
    weights = dict(plain)
    change(weights)
    save_file(weights, tmp_path / "weights.safetensors")
    with pytest.raises(InputError, match=message):
        load_checkpoint(tmp_path / "weights.safetensors")


@pytest.mark.parametrize("name", ["cut.pth", "cut.safetensors"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(InputError, match=f"{name}. It is damaged"):
        load_checkpoint(tmp_path / name)


def test_a_newer_format_is_refused(tmp_path, plain):
    description = describe(Backbone(SHAPE), {}) | {"format_version": 99}
    save_file(plain, tmp_path / "new.safetensors", {"vitgaze": json.dumps(description)})
    with pytest.raises(InputError, match="newer vitgaze"):
        load_checkpoint(tmp_path / "new.safetensors")


def test_an_export_loads_in_timm_and_in_vitgaze(tmp_path):
    backbone, images = Backbone(Architecture(2, 24, 4, 8, 32)).eval(), torch.randn(2, 3, 32, 32)
    save_snapshot(backbone, {"seed": 3}, tmp_path / "snapshot.safetensors")
    assert main(["export", f"checkpoint={tmp_path / 'snapshot.safetensors'}", f"out={tmp_path / 'out'}"]) == 0
    theirs = timm.create_model(f"local-dir:{tmp_path / 'out'}", pretrained=True).eval()
    torch.testing.assert_close(theirs(images), backbone(images))
    (ours,) = load_models(tmp_path / "out")
    assert (ours.vit.architecture, ours.labels["seed"]) == (backbone.architecture, 3)


def test_a_timm_folder_keeps_its_own_heads_and_normalisation(tmp_path):
    shape = {"depth": 1, "embed_dim": 24, "num_heads": 4}
    save_for_hf(
        timm.create_model("vit_tiny_patch16_224", **shape),
        tmp_path,
        model_args=shape,
        safe_serialization=True,
    )
    model = load_checkpoint(tmp_path / "model.safetensors")
    assert (model.vit.blocks[0].attn.num_heads, list(model.mean)) == (4, [0.5, 0.5, 0.5])

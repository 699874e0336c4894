"""`vitgaze export`."""

from pathlib import Path

from omegaconf import DictConfig

from vitgaze.errors import InputError
from vitgaze.models.snapshot import export
from vitgaze.results.files import set_aside
from vitgaze.viewers.catalogue import load_models


def run(cfg: DictConfig) -> None:
    models, out = load_models(cfg.checkpoint), Path(cfg.out)
    if len(models) > 1:
        raise InputError(f"{cfg.checkpoint} holds {len(models)} models. Name one run or one file.")
    if archive := set_aside([out / "model.safetensors", out / "config.json"], out):
        print(f"Moved the earlier export to {archive}")
    export(models[0], out)
    print(f"Exported. Load it with: timm.create_model({f'local-dir:{out}'!r}, pretrained=True)")

"""What an entry of `models=` means."""

import difflib
import logging
import re
from dataclasses import replace
from pathlib import Path

import timm

from vitgaze.errors import InputError
from vitgaze.models.checkpoints import load_checkpoint
from vitgaze.models.model import Model
from vitgaze.models.pretrained import OFFICIAL, is_timm_name, load_timm
from vitgaze.results.run_folder import SNAPSHOTS, RunFolder

log = logging.getLogger(__name__)

# <method>/<trial>/<depth>layers/checkpoint.pth, as Yamamoto et al. published their 36 models.
PUBLISHED = re.compile(r"(dino|supervised)/(\d\d)/(\d+)layers/checkpoint(\d*)\.pth$")


def load_models(entry: str | Path) -> list[Model]:
    """The models behind a name, a checkpoint file, or a run, snapshots or sweep folder."""
    name, path = str(entry), Path(entry).expanduser()
    if name in OFFICIAL or (not path.exists() and is_timm_name(name)):
        return [_named(load_timm(name), name)]
    if path.is_file():
        return [_from_file(path, name)]
    if path.is_dir():
        return _from_folder(path, name)
    close = difflib.get_close_matches(name, [*OFFICIAL, "gbvs", *timm.list_pretrained()], n=3)
    raise InputError(
        f"Unknown model '{name}': it is not {', '.join(OFFICIAL)}, gbvs or a timm name, and there is no such "
        "file or folder." + (f" Did you mean {' or '.join(close)}?" if close else "")
    )


def _named(model: Model, name: str) -> Model:
    return replace(model, labels={"variant": name, **model.labels, "name": name})


def _from_file(path: Path, name: str | None = None) -> Model:
    model = load_checkpoint(path)
    if found := PUBLISHED.search(path.resolve().as_posix()):
        method, trial, depth, snapshot = found.groups()
        variant = "-".join(filter(None, ["published", method, f"d{depth}", snapshot]))
        labels = {
            "name": f"{variant}-s{int(trial)}",
            "method": method,
            "seed": int(trial),
            "variant": variant,
        }
        model = replace(model, labels=model.labels | labels)
    return _named(model, name or model.labels.get("name", str(path)))


def _from_folder(folder: Path, name: str) -> list[Model]:
    if (folder / "model.safetensors").is_file():
        return [_from_file(folder / "model.safetensors", name)]
    if folder.name == SNAPSHOTS:
        files = list(RunFolder(folder.parent).snapshots().values())
    else:
        files = [file for run in RunFolder.within(folder) if (file := _latest_snapshot(run))]
    if not files:
        candidates = (file for levels in range(4) for file in folder.glob("*/" * levels + "checkpoint.pth"))
        files = sorted(file for file in candidates if PUBLISHED.search(file.resolve().as_posix()))
    if not files:
        raise InputError(f"No model in {folder}: it is not a run, a sweep or the paper's published folder.")
    return [_from_file(file) for file in files]


def _latest_snapshot(run: RunFolder) -> Path | None:
    snapshots = run.snapshots()
    if not run.finished:
        taken = f"taking epoch {max(snapshots)}" if snapshots else "it has no snapshot yet and is left out"
        log.warning("%s has not finished; %s.", run.path.name, taken)
    return snapshots[max(snapshots)] if snapshots else None

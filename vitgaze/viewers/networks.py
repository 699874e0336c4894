"""The networks behind an entry of `models=`: a name, a file or a folder."""

import difflib
import logging
import re
from dataclasses import replace
from pathlib import Path

import timm
import torch

from vitgaze.errors import InputError
from vitgaze.models.checkpoints import load_checkpoint, read_torch_file, scored_weights
from vitgaze.models.head_count import SUFFIX
from vitgaze.models.hugging_face import is_transformers_folder, load_transformers
from vitgaze.models.model import Model, keeping_random_state
from vitgaze.models.pretrained import OFFICIAL, is_timm_name, load_timm
from vitgaze.models.reading.anatomy import examine
from vitgaze.models.reading.readouts import choose_readout
from vitgaze.models.snapshot import read_description
from vitgaze.results.run_folder import SNAPSHOTS, RunFolder
from vitgaze.viewers.entry import ParsedEntry, parse_entry

log = logging.getLogger(__name__)

# <method>/<trial>/<depth>layers/checkpoint.pth, as Yamamoto et al. published their 36 models.
PUBLISHED = re.compile(r"(dino|supervised)/(\d\d)/(\d+)layers/checkpoint(\d*)\.pth$")
HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")
WEIGHT_SUFFIXES = (".pth", ".pt", ".ckpt", ".bin", ".safetensors")


def load_models(entry: str | Path) -> list[Model]:
    """Load the models behind a name, a checkpoint file, or a model, run, snapshots or sweep folder.

    Any of these may end in the options that `parse_entry` reads.
    """
    parsed = parse_entry(str(entry))
    with keeping_random_state(torch.device("cpu")):  # building a network draws random weights
        models = _load(parsed)
    return with_options(models, parsed)


def with_options(models: list[Model], entry: ParsedEntry) -> list[Model]:
    """Give models the read-out, normalisation, stride and name that their entry asks for."""
    entry.refuse("earlier", because="no saliency function")
    return with_name([_with_reading(model, entry) for model in models], entry.name)


def with_name(models: list[Model], name: str | None) -> list[Model]:
    """Give one entry's models a display name. Several runs keep their own names after it."""
    if not name:
        return models
    several = len({model.labels["name"] for model in models}) > 1
    return [_renamed(model, f"{name} {model.labels['name']}" if several else name) for model in models]


def _with_reading(model: Model, entry: ParsedEntry) -> Model:
    """Put an unusual reading into the name and variant, so that it is never pooled with the usual one."""
    model = replace(model, readout=entry.readout or model.readout, stride=entry.stride or model.stride)
    suffix = f"@key={entry.key}" if entry.key else ""
    if normalisation := entry.normalisation:
        model = replace(model, mean=normalisation[0], std=normalisation[1])
        suffix += f"@norm={entry.norm}"
    if model.stride > 1:
        suffix += f"@stride={model.stride}"
    if model.readout or entry.heads:
        try:
            anatomy = examine(model.network)
        except InputError as error:
            raise InputError(f"Cannot read '{entry.source}'. {error}") from error
        if entry.heads and entry.heads != (found := max(anatomy.heads, default=0)):
            raise InputError(
                f"'{entry.source}' says that it has {found} heads. "
                f"Remove {SUFFIX}{entry.heads} from its name."
            )
        if model.readout not in (None, choose_readout(anatomy)):
            suffix += f"@{model.readout}"
    names = {key: model.labels[key] + suffix for key in ("name", "variant")}
    return replace(model, labels=model.labels | names)


def _renamed(model: Model, name: str) -> Model:
    """Rename a model. One with a seed keeps its variant, which it shares with the other seeds."""
    variant = name if model.labels.get("seed") is None else model.labels["variant"]
    return replace(model, labels=model.labels | {"name": name, "variant": variant})


def _load(entry: ParsedEntry) -> list[Model]:
    name, path = entry.source, Path(entry.source).expanduser()
    if path.is_file() and name not in OFFICIAL:
        return [_from_file(path, entry, name)]
    if not (path.exists() or is_timm_name(name) or _is_hub_name(name)):
        raise _unknown_model(name)
    entry.refuse("arch", "key", because="no checkpoint file")
    if name in OFFICIAL or (not path.exists() and is_timm_name(name)):
        return [named(load_timm(name), name)]
    if path.is_dir() and not is_transformers_folder(path):
        return _from_folder(path, entry)
    if name.startswith("timm/") and not path.exists():
        return [named(load_timm(f"hf-hub:{name}"), name)]
    return [named(load_transformers(str(path) if path.exists() else name, entry.normalisation), name)]


def _is_hub_name(name: str) -> bool:
    """Tell a name on the Hugging Face hub from a mistyped path, for which nothing should be downloaded."""
    return (
        bool(HUB_NAME.fullmatch(name))
        and not Path(name).parent.exists()
        and not name.endswith(WEIGHT_SUFFIXES)
    )


def _unknown_model(name: str) -> InputError:
    names = [] if "/" in name else [*OFFICIAL, "gbvs", *timm.list_pretrained()]
    close = difflib.get_close_matches(name, names, n=3)
    return InputError(
        f"Unknown model '{name}': it is not {', '.join(OFFICIAL)}, gbvs or a timm name, and there is no such "
        "file or folder." + (f" Did you mean {' or '.join(close)}?" if close else "")
    )


def named(model: Model, name: str) -> Model:
    """Name a model. Unless it has a variant, it is its own."""
    return replace(model, labels={"variant": name, **model.labels, "name": name})


def _from_file(path: Path, entry: ParsedEntry, name: str | None = None) -> Model:
    found = PUBLISHED.search(path.resolve().as_posix())
    model = load_checkpoint(path, entry.heads, bool(found), entry.arch, entry.key)
    if differs_from_checkpoint(path, model.network.state_dict()):
        raise InputError(
            f"{path} is damaged: it differs from the run's last.ckpt. The run's `train` command rebuilds it."
        )
    if found:
        method, trial, depth, snapshot = found.groups()
        variant = "-".join(filter(None, ["published", method, f"d{depth}", snapshot]))
        labels = {
            "name": f"{variant}-s{int(trial)}",
            "method": method,
            "seed": int(trial),
            "variant": variant,
        }
        model = replace(model, labels=model.labels | labels)
    return named(model, name or model.labels.get("name", str(path)))


def differs_from_checkpoint(snapshot: Path, weights: dict[str, torch.Tensor]) -> bool:
    """Compare a finished run's last snapshot, if it has no checksum, with last.ckpt, which has CRCs."""
    run = RunFolder(snapshot.absolute().parent.parent)
    if snapshot.absolute().parent.name != SNAPSHOTS or not run.checkpoint.exists():
        return False
    try:
        manifest = run.manifest
        last = run.finished and snapshot.name == run.snapshot(manifest["recipe"]["epochs"]).name
        if not last or "checksum" in (read_description(snapshot) or {}):
            return False
        kept = scored_weights(read_torch_file(run.checkpoint))
    except InputError:
        return False  # there is nothing sound to compare with
    return kept.keys() != weights.keys() or not all(torch.equal(kept[name], weights[name]) for name in kept)


def _from_folder(folder: Path, entry: ParsedEntry) -> list[Model]:
    files = model_files(folder)
    name = entry.source if files == [folder / "model.safetensors"] else None
    return [_from_file(file, entry, name) for file in files]


def model_files(folder: Path) -> list[Path]:
    """List the weights that an export, run, snapshots or sweep folder stands for."""
    # An export inside a run's folder may be from before the run went on or began again.
    if (folder / "model.safetensors").is_file() and not RunFolder(folder).snapshots():
        return [folder / "model.safetensors"]
    if folder.name == SNAPSHOTS:
        files = list(RunFolder(folder.parent).snapshots().values())
    else:
        files = [file for run in RunFolder.within(folder) if (file := _latest_snapshot(run))]
    if not files:
        candidates = (file for levels in range(4) for file in folder.glob("*/" * levels + "checkpoint.pth"))
        files = sorted(file for file in candidates if PUBLISHED.search(file.resolve().as_posix()))
    if not files:
        raise InputError(f"No model in {folder}: it is not a run, a sweep or the paper's published folder.")
    return files


def _latest_snapshot(run: RunFolder) -> Path | None:
    snapshots = run.snapshots()
    if not run.finished:
        taken = f"taking epoch {max(snapshots)}" if snapshots else "it has no snapshot yet and is left out"
        log.warning("%s has not finished; %s.", run.path.name, taken)
    return snapshots[max(snapshots)] if snapshots else None

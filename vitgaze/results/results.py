"""The results of one scoring job, in memory and as a folder."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from numpy.typing import NDArray

from vitgaze.errors import InputError
from vitgaze.results.files import atomic, set_aside
from vitgaze.results.manifest import MANIFEST, read_manifest, write_manifest
from vitgaze.results.scanpaths import Scanpaths
from vitgaze.results.tables import read_table, write_table

log = logging.getLogger(__name__)

CONFIG = "config.yaml"
SCANPATHS = "scanpaths.npz"
PICTURES = "pictures.npz"


@dataclass(frozen=True, eq=False)
class Results:
    tables: dict[str, pd.DataFrame]  # each is written as <name>.csv; `scores` is always there
    manifest: dict[str, Any]  # the study, the scoring settings and the notes
    scanpaths: Scanpaths | None = None
    config: dict[str, Any] = field(default_factory=dict)
    pictures: dict[str, NDArray] = field(default_factory=dict)  # the images and maps that tables name

    @property
    def scores(self) -> pd.DataFrame:
        return self.tables["scores"]

    def write(self, folder: Path) -> None:
        """Write the folder. Earlier results in it move to `replaced/`, so two jobs never mix."""
        claim(folder)
        files = [f"{name}.csv" for name in self.tables] + [CONFIG, SCANPATHS, "scanpaths.csv", PICTURES]
        earlier = read_manifest(folder)["files"] if (folder / MANIFEST).exists() else []
        names = dict.fromkeys(Path(name).name for name in [MANIFEST, *earlier, *files])
        if archive := set_aside([folder / name for name in names], folder):
            log.warning("Moved the earlier results to %s", archive)
        for name, table in self.tables.items():
            write_table(table, folder / f"{name}.csv")
        if self.scanpaths:
            self.scanpaths.write(folder / SCANPATHS)
        if self.pictures:
            with atomic(folder / PICTURES) as partial:
                np.savez_compressed(partial, **self.pictures)  # type: ignore[arg-type]
        write_config(self.config, folder)
        # Last, so that a folder with a manifest is whole.
        write_manifest(
            {"command": "score", **self.manifest, "tables": list(self.tables), "files": files}, folder
        )


def claim(folder: Path) -> None:
    """Check, before the work, that a scoring job can write here."""
    if (folder / MANIFEST).exists() and read_manifest(folder).get("command") != "score":
        raise InputError(f"{folder} is a training run, whose own scores would be lost. Choose another `out`.")
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"Cannot write to {folder}: {existing} is not a writable folder.")


def write_config(config: dict[str, Any], folder: Path) -> None:
    with atomic(folder / CONFIG) as partial:
        partial.write_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), encoding="utf-8")


def read_results(folder: str | Path, scanpaths: bool = True) -> Results:
    """Read a folder that `score` or `train` wrote. A run's scanpaths, one file per epoch, stay on disk."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    files = {name: folder / f"{name}.csv" for name in manifest["tables"]}
    return Results(
        {name: read_table(file) for name, file in files.items() if file.exists()},
        manifest,
        Scanpaths.read(folder / SCANPATHS) if scanpaths and (folder / SCANPATHS).exists() else None,
        yaml.safe_load((folder / CONFIG).read_bytes()),
        _read_pictures(folder / PICTURES) if (folder / PICTURES).exists() else {},
    )


def _read_pictures(path: Path) -> dict[str, NDArray]:
    with np.load(path) as file:
        return dict(file)

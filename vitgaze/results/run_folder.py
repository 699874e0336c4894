"""The layout of a training run's folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vitgaze.results.manifest import MANIFEST, read_manifest, write_manifest

SNAPSHOTS = "snapshots"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def within(cls, folder: Path) -> list["RunFolder"]:
        """The run that `folder` is, or the runs of the sweep that it is."""
        found = [folder / MANIFEST, *sorted(folder.glob(f"*/{MANIFEST}"))]
        runs = [cls(file.parent) for file in found if file.is_file()]
        return [run for run in runs if run.manifest.get("command") == "train"]

    @property
    def manifest(self) -> dict[str, Any]:
        return read_manifest(self.path) if (self.path / MANIFEST).exists() else {}

    def record(self, **entries: Any) -> None:
        write_manifest(self.manifest | entries, self.path)

    @property
    def finished(self) -> bool:
        return bool(self.manifest.get("finished"))

    @property
    def checkpoint(self) -> Path:
        return self.path / "last.ckpt"

    @property
    def scores(self) -> Path:
        return self.path / "scores.csv"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def validation(self) -> Path:
        return self.path / "validation.csv"

    @property
    def emergence(self) -> Path:
        return self.path / "emergence.csv"

    @property
    def unreadable(self) -> Path:
        return self.path / "unreadable.txt"

    def scanpaths(self, epoch: int) -> Path:
        return self.path / "scanpaths" / f"epoch-{epoch:04d}.npz"

    def snapshot(self, epoch: int) -> Path:
        return self.path / SNAPSHOTS / f"epoch-{epoch:04d}.safetensors"

    def snapshots(self) -> dict[int, Path]:
        """By the number of epochs finished, rising."""
        files = (self.path / SNAPSHOTS).glob("epoch-*.safetensors")
        return dict(sorted((int(file.stem.removeprefix("epoch-")), file) for file in files))

"""The layout of a training run's folder."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from vitgaze.errors import InputError
from vitgaze.files import PARTIAL, checksum, set_aside, writing
from vitgaze.results.manifest import MANIFEST, read_manifest, write_manifest
from vitgaze.results.schema import Table

log = logging.getLogger(__name__)

SNAPSHOTS, LOCK = "snapshots", ".lock"
LOCK_WAIT_SECONDS = 8  # the workers of a killed run hold its lock for up to five seconds
MONITOR = "monitor"  # the manifest's `command` for a run in the user's own training loop
EPOCH, STEP = "epoch", "step"  # what the column `epoch` of such a run may count
INFORMATION_TABLES = (
    Table.INFORMATION,
    Table.INFORMATION_BY_CLIP,
    Table.INFORMATION_BY_LAYER,
    Table.INFORMATION_BY_HEAD,
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint, self.unreadable = path / "last.ckpt", path / "unreadable.txt"
        self.scores, self.emergence = self.table(Table.SCORES), self.table(Table.EMERGENCE)
        self.metrics, self.validation = self.table(Table.METRICS), self.table(Table.VALIDATION)

    @classmethod
    def within(cls, folder: Path) -> list["RunFolder"]:
        """Find the run in `folder`, or the runs of the sweep in it."""
        found = [folder / MANIFEST, *sorted(folder.glob(f"*/{MANIFEST}"))]
        runs = [cls(file.parent) for file in found if file.is_file()]
        return [run for run in runs if run.manifest.get("command") == "train"]

    @property
    def manifest(self) -> dict[str, Any]:
        return read_manifest(self.path) if (self.path / MANIFEST).exists() else {}

    def record(self, **entries: Any) -> None:
        write_manifest(self.manifest | entries, self.path)

    def lock(self) -> BaseFileLock:
        """Make the folder and take its lock, which lasts until it is released or deleted."""
        lock = FileLock(self.path / LOCK, thread_local=False)
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=LOCK_WAIT_SECONDS)
            except Timeout as error:
                raise InputError(f"{self.path} is in use by another process or run.") from error
        return lock

    def lists(self, table: str) -> bool:
        """Tell whether the manifest lists a table as the run's. Format 1 has no information tables."""
        return table in self.manifest.get("tables", [])

    @property
    def finished(self) -> bool:
        return bool(self.manifest.get("finished"))

    def finish(self) -> None:
        """Mark the run as finished, with the checksums of its tables."""
        checksums = {
            path.name: checksum(path) for path in self.tables if path.exists() and self.lists(path.stem)
        }
        self.record(finished=True, checksums=checksums)

    def record_checksums(self, paths: Iterable[Path]) -> None:
        recorded = self.manifest.get("checksums") or {}
        self.record(checksums=recorded | {path.name: checksum(path) for path in paths})

    def forget_checksums(self, paths: Iterable[Path]) -> None:
        """Call this before changing these tables, so that a kill leaves no stale checksum."""
        recorded, names = self.manifest.get("checksums") or {}, {path.name for path in paths}
        if names & recorded.keys():
            self.record(checksums={name: value for name, value in recorded.items() if name not in names})

    @property
    def tables(self) -> list[Path]:
        return [self.scores, self.metrics, self.validation, self.emergence, *self.information_tables]

    @property
    def score_tables(self) -> list[Path]:
        """List the tables that depend on the study."""
        return [self.scores, self.emergence, *self.information_tables]

    @property
    def information_tables(self) -> list[Path]:
        return [self.table(name) for name in INFORMATION_TABLES]

    def table(self, name: str) -> Path:
        return self.path / f"{name}.csv"

    def scanpaths(self, epoch: int) -> Path:
        return self.path / "scanpaths" / f"epoch-{epoch:04d}.npz"

    def fits(self, epoch: int) -> Path:
        """Name the file from which an epoch's rows of the information tables are made."""
        return self.path / "information" / f"epoch-{epoch:04d}.npz"

    def epoch_files(self, epoch: int) -> list[Path]:
        return [self.scanpaths(epoch), self.scanpaths(epoch).with_suffix(".csv"), self.fits(epoch)]

    def snapshot(self, epoch: int) -> Path:
        return self.path / SNAPSHOTS / f"epoch-{epoch:04d}.safetensors"

    def snapshots(self) -> dict[int, Path]:
        """List the snapshots by the number of epochs finished, rising."""
        return _by_epoch(self.snapshot(0))

    def scanpath_files(self) -> dict[int, Path]:
        return _by_epoch(self.scanpaths(0))

    def fits_files(self) -> dict[int, Path]:
        return _by_epoch(self.fits(0))

    def training_files(self) -> list[Path]:
        """List what training writes, whether or not it exists yet, and the snapshots."""
        return [self.checkpoint, *self.snapshots().values(), self.metrics, self.validation, self.unreadable]

    def scoring_files(self) -> list[Path]:
        """List what scoring a study writes."""
        epochs = sorted({*self.scanpath_files(), *self.fits_files()})
        return [*self.score_tables, *(file for epoch in epochs for file in self.epoch_files(epoch))]

    def remove_partial_files(self) -> None:
        """Delete the half-written weights that a kill leaves. Only the holder of the run's lock may do so."""
        for pattern in (f"{PARTIAL}*{self.checkpoint.name}", f"{SNAPSHOTS}/{PARTIAL}*epoch-*.safetensors"):
            for file in self.path.glob(pattern):
                file.unlink()

    def discard(self, damaged: list[Path]) -> None:
        """Set damaged files aside, to be rebuilt."""
        if archive := set_aside(damaged, self.path):
            log.warning("Rebuilding %s, which is damaged. The old one is in %s", damaged[0], archive)

    @staticmethod
    def beyond_repair(path: Path, reason: str) -> InputError:
        return InputError(
            f"{path} is damaged, and {reason}. Restore it from a copy, or delete it to go on without what is "
            "lost, or add restart=true to train again."
        )


def refuse_foreign(paths: list[Path]) -> None:
    """Stop if any of these files exists, where the run's manifest shows that it wrote none of them."""
    if found := [path for path in paths if path.exists()]:
        raise InputError(
            f"{found[0]} is in the way, and no {MANIFEST} shows that this run wrote it. "
            "Move it, or choose another `out`."
        )


def _by_epoch(example: Path) -> dict[int, Path]:
    """Find the files that are named like this one. A user's `epoch-0002 copy` is not among them."""
    files = example.parent.glob(f"epoch-[0-9][0-9][0-9][0-9]*{example.suffix}")
    numbered = ((file.stem.removeprefix("epoch-"), file) for file in files)
    return dict(sorted((int(number), file) for number, file in numbered if number.isdecimal()))

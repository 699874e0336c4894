"""Scanpaths kept between jobs. An entry's name covers all that could change it, so none goes stale."""

import os
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vitgaze.results.manifest import digest, source_digest
from vitgaze.studies.cache import cached
from vitgaze.studies.study import Clip
from vitgaze.viewers.family import Family
from vitgaze.viewers.viewer import Viewer


@cache
def _software() -> list[str]:
    code = [source_digest(package) for package in ("models", "studies", "viewers")]
    return [*code, cv2.__version__, *map(metadata.version, ("torch", "timm", "numpy"))]


class Cache:
    def __init__(self, frame_step: int) -> None:
        self.frame_step, self.folder = frame_step, cached("scanpaths", Path.mkdir)

    def read(self, viewer: Viewer, clip: Clip) -> NDArray[np.float32]:
        """(scanpaths, frames, xy) for as many of the clip's first scored frames as are known."""
        found = self._load(self._path("gaze", [viewer], [clip]))
        return np.empty((len(viewer.labels), 0, 2), np.float32) if found is None else found

    def write(self, viewer: Viewer, clip: Clip, points: NDArray[np.float32]) -> None:
        self._save(self._path("gaze", [viewer], [clip]), points)

    def restore(self, family: Family, clips: Sequence[Clip]) -> bool:
        """Give a family the products of its maps on these clips, if it has watched them before."""
        found = self._load(self._path("products", family.members, clips))
        if found is not None:
            family.products.products, family.products.cosines = found
            family.products.frames = sum(len(clip.stimulus.frame_times[:: self.frame_step]) for clip in clips)
        return found is not None

    def keep(self, family: Family, clips: Sequence[Clip]) -> None:
        sums = np.stack([family.products.products, family.products.cosines])
        self._save(self._path("products", family.members, clips), sums)

    def _path(self, what: str, viewers: Sequence[Viewer], clips: Sequence[Clip]) -> Path | None:
        seers = [viewer.fingerprint for viewer in viewers]
        seen = [[clip.stimulus.fingerprint, len(clip.stimulus.frame_times)] for clip in clips]
        return (
            None
            if None in seers
            else self.folder / f"{what}-{digest([seers, seen, self.frame_step, _software()])}.npy"
        )

    @staticmethod
    def _load(path: Path | None) -> Any:
        try:
            return np.load(path) if path else None
        except (OSError, ValueError, EOFError):  # absent, or cut short by a power failure
            return None

    @staticmethod
    def _save(path: Path | None, array: NDArray) -> None:
        if path:
            partial = path.with_suffix(f".{os.getpid()}.npy")  # other jobs may be writing the same entry
            np.save(partial, array)
            partial.replace(path)

"""Collecting viewers' maps at the moments of information gain, from the cache or as they are computed."""

import tempfile
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import torch

from vitgaze.analysis.gaze_grid import CELLS, COLUMNS, ROWS
from vitgaze.analysis.information import Features, map_features
from vitgaze.files import writing
from vitgaze.scoring.cache import Cache
from vitgaze.scoring.extract import MapConsumer
from vitgaze.scoring.information.moments import Moments
from vitgaze.studies.study import Clip
from vitgaze.viewers.viewer import Viewer


class MomentMaps(MapConsumer):
    """Keeps the maps' features in a temporary file, so that only one model's are in memory at a time."""

    def __init__(self, moments: Moments, cache: Cache) -> None:
        self.moments, self.cache = moments, cache
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts: dict[Viewer, int] = {}  # in bytes
        self._size = 0
        self._lacking: Counter[tuple[Viewer, str]] = Counter()

    def wanted_frames(self, viewer: Viewer, clip: Clip) -> Iterable[int]:
        if clip.name not in self.moments.frames:
            return ()
        if (known := self.cache.read(self._entry(viewer, clip))) is not None:
            self.write(viewer, self.moments.first[clip.name], known)
            return ()
        self._lacking[viewer, clip.name] = len(self.moments.frames[clip.name])
        return self.moments.frames[clip.name].tolist()

    def add(self, clip: Clip, frame: int, maps: Mapping[Viewer, torch.Tensor]) -> None:
        own_moments = self.moments.of_clip(clip.name)
        showing = np.flatnonzero(self.moments.frames[clip.name] == frame)
        for viewer, own in maps.items():
            on_grid = torch.nn.functional.interpolate(
                own[None].float().cpu(), (ROWS, COLUMNS), mode="bilinear", antialias=True
            )
            features = map_features(on_grid[0].numpy())
            self.write(viewer, own_moments.start + showing[0], np.stack([features] * len(showing)))
            self._lacking[viewer, clip.name] -= len(showing)
            if not self._lacking[viewer, clip.name]:
                self.cache.write(self._entry(viewer, clip), self.read(viewer, own_moments))

    def features(self, viewer: Viewer) -> Features:
        """Give a viewer's (maps, moments, cells) at all the moments."""
        return self.read(viewer, slice(0, len(self.moments))).swapaxes(0, 1)

    def write(self, viewer: Viewer, first_moment: int, features: np.ndarray) -> None:
        """Store (moments, maps, cells) features."""
        if viewer not in self._starts:
            self._starts[viewer] = self._size
            self._size += len(self.moments) * features[0].nbytes
        with writing(Path(tempfile.gettempdir())):
            self._file.seek(self._starts[viewer] + int(first_moment) * features[0].nbytes)
            self._file.write(features.tobytes())

    def read(self, viewer: Viewer, moments: slice) -> np.ndarray:
        """Give back the (moments, maps, cells) features of consecutive moments."""
        features = np.zeros((moments.stop - moments.start, len(viewer.labels), CELLS), np.int16)
        self._file.seek(self._starts[viewer] + moments.start * features[0].nbytes)
        self._file.readinto(features.data)
        return features

    def _entry(self, viewer: Viewer, clip: Clip) -> Path | None:
        return self.cache.entry("features", [viewer], [clip], self.moments.frames[clip.name])

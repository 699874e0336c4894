"""Viewing proportions: how much of the time gaze rests on eyes, mouths and other targets (eq. 8 and 9)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

FACE_PARTS = ("eye", "mouth", "nose", "ear", "face")


@dataclass(frozen=True, eq=False)
class Tracks:
    """Where the targets of one clip are at each sample."""

    persons: NDArray[np.str_]  # (targets,) whose they are
    parts: NDArray[np.str_]  # (targets,)
    positions: NDArray[np.float64]  # (targets, samples, xy) in pixels; NaN while absent
    sigma: float  # in pixels

    @classmethod
    def from_table(cls, targets: pd.DataFrame, frames: NDArray[np.intp], sigma: float) -> "Tracks":
        """Follow one clip's targets (frame, person, target, part, x, y) over the frame at each sample."""
        shown, at_sample = np.unique(frames, return_inverse=True)
        targets = targets[targets["frame"].isin(shown)].dropna(subset=["x", "y"])
        names = pd.MultiIndex.from_frame(targets[["person", "part", "target"]].astype(object).fillna(""))
        codes, distinct = names.factorize()
        positions = np.full((len(distinct), len(shown), 2), np.nan)
        positions[codes, np.searchsorted(shown, targets["frame"])] = targets[["x", "y"]].to_numpy(float)
        persons, parts = (np.array([name[level] for name in distinct], str) for level in (0, 1))
        return cls(persons, parts, positions[:, at_sample], sigma)

    @property
    def present(self) -> NDArray[np.bool_]:
        """(targets, samples)."""
        return ~np.isnan(self.positions[..., 0])

    @property
    def on_face(self) -> NDArray[np.bool_]:
        """(targets,)."""
        return np.isin(self.parts, FACE_PARTS)

    def weights(self, scanpath: NDArray[np.floating]) -> NDArray[np.float64]:
        """Each target's share (targets, samples) of a scanpath (samples, xy). Missing gaze weighs 0."""
        across, down = (self.positions[..., axis] - scanpath[:, axis] for axis in (0, 1))
        nearness = np.fmax(np.exp((across**2 + down**2) / (-2 * self.sigma**2)), 0)  # fmax turns NaN to 0
        return nearness / np.maximum(nearness.sum(axis=0), 1)


def viewing_proportions(gaze: Iterable[NDArray[np.floating]], tracks: Tracks) -> pd.DataFrame:
    """One row per scanpath (samples, xy) of `gaze`, and a column for each part and the face.

    A target's proportion is its summed weight over the time it is present, and a part sums its targets.
    So a part can pass 1 when its targets are on screen at different times.
    """
    totals = np.array([tracks.weights(scanpath).sum(axis=1) for scanpath in gaze])
    shares = totals / tracks.present.sum(axis=1)
    members = {str(part): tracks.parts == part for part in tracks.parts}
    if tracks.on_face.any():
        members["face"] = tracks.on_face
    return pd.DataFrame({part: shares[:, chosen].sum(axis=1) for part, chosen in members.items()})

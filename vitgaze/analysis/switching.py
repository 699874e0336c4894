"""Gaze switching between two faces (the paper's figure 6d to f)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vitgaze.analysis.comparisons import pearson
from vitgaze.analysis.viewing import Tracks

RESAMPLES = 1000
MIN_TOGETHER = 0.5  # of the samples, for a clip to be about its two faces
FAINT = 1e-3  # a mean weight below this is only the Gaussian's tail: nobody is looking at the face
SHOWN_SCENES = 3  # so many keep frames in the results, and are drawn in the report


@dataclass(frozen=True, eq=False)
class Switching:
    curves: pd.DataFrame  # cohort, n, time, left, right, difference, low, high
    crossings: pd.DataFrame  # cohort, time, towards, lasts
    correlations: pd.DataFrame  # first, second, samples, r


def two_faces(tracks: Tracks) -> tuple[str, str] | None:
    """The persons, left then right, if just two faces are there for half the samples, and there together."""
    owners, owner = np.unique(tracks.persons, return_inverse=True)
    seen = pd.DataFrame({"owner": owner[tracks.target], "sample": tracks.sample})
    time = seen[tracks.on_face[tracks.target]].drop_duplicates()["owner"].value_counts()
    persons = [str(name) for name in owners[time.index[time >= MIN_TOGETHER * tracks.samples]] if name]
    if len(persons) != 2 or _together(tracks, persons).mean() < MIN_TOGETHER:
        return None
    left, right = sorted(persons, key=lambda person: tracks.positions[_face(tracks, person), 0].mean())
    return left, right


def gaze_switching(
    gaze: Mapping[str, Sequence[NDArray[np.floating]]],
    times: NDArray[np.float64],
    tracks: Tracks,
    persons: tuple[str, str],
) -> Switching:
    """How each cohort's scanpaths (members, samples, xy) divide between two faces while both are present.

    `left` and `right` are the cohort's mean weight on each face. `low` and `high` bound their
    `difference` by a 95% percentile bootstrap over the members.
    """
    together = _together(tracks, persons)
    faces = [_face(tracks, person) for person in persons]
    times = times[together]
    curves, crossings, means = [], [], {}
    for cohort, scanpaths in gaze.items():
        shares = map(tracks.weights, scanpaths)
        weights = np.array([[tracks.by_sample(own * face)[together] for face in faces] for own in shares])
        left, right = weights.mean(axis=0)
        means[cohort] = np.where(np.maximum(left, right) < FAINT, 0, left - right)
        low, high = _bootstrap_band(weights[:, 0] - weights[:, 1])
        columns = {"left": left, "right": right, "difference": means[cohort], "low": low, "high": high}
        curves.append(pd.DataFrame({"cohort": cohort, "n": len(scanpaths), "time": times, **columns}))
        when, rising = zero_crossings(times, means[cohort])
        lasts = np.diff(when, append=times[-1])
        crossings += [(cohort, *row) for row in zip(when, np.where(rising, *persons), lasts, strict=True)]
    correlations = [(a, b, len(times), pearson(means[a], means[b])) for a, b in combinations(means, 2)]
    return Switching(
        pd.concat(curves, ignore_index=True),
        pd.DataFrame(crossings, columns=["cohort", "time", "towards", "lasts"]),
        pd.DataFrame(correlations, columns=["first", "second", "samples", "r"]),
    )


def zero_crossings(times: NDArray, curve: NDArray) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """When the curve changes sign, by linear interpolation, and whether it rises. Touching 0 is no change."""
    times, curve = times[curve != 0], curve[curve != 0]
    before = np.flatnonzero(np.diff(curve > 0))
    share = curve[before] / (curve[before] - curve[before + 1])
    return times[before] + share * np.diff(times)[before], curve[before] < 0


def _bootstrap_band(curves: NDArray[np.float64]) -> NDArray[np.float64]:
    n, samples = curves.shape
    if n == 1:
        return np.full((2, samples), np.nan)
    draws = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES) / n
    pieces = np.array_split(curves, samples // 2000 + 1, axis=1)  # bounds the memory of long clips
    return np.hstack([np.quantile(draws @ piece, [0.025, 0.975], axis=0) for piece in pieces])


def _face(tracks: Tracks, person: str) -> NDArray[np.bool_]:
    """(sightings,)."""
    return (tracks.on_face & (tracks.persons == person))[tracks.target]


def _together(tracks: Tracks, persons: Sequence[str]) -> NDArray[np.bool_]:
    """(samples,)."""
    return np.all([tracks.by_sample(_face(tracks, person)) for person in persons], axis=0)

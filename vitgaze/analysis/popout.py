"""Pop-out: seeded search arrays with one odd item, and how often gaze lands on it.

The odd item is equally likely to be in any of 5 × 5 cells. A viewer that cannot see it therefore hits at
most 1 time in 25, however it favours the centre or the corners. Which of two values is the odd one is drawn
too, so that liking red, or large things, is not enough.
"""

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from vitgaze.errors import InputError

FEATURES = ("colour", "size", "shape", "orientation", "texture")
CELLS = 5
CHANCE = 1 / CELLS**2
OVERSAMPLING = 3  # drawn larger and shrunk, for smooth edges
BACKGROUND = 128

_turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
DISC = np.column_stack([np.cos(_turn), np.sin(_turn)])
BAR = np.array([(-1.3, -0.3), (1.3, -0.3), (1.3, 0.3), (-1.3, 0.3)])
_arm = np.array([(0.4, -0.4), (1.18, -0.4), (1.18, 0.4)])  # with these the cross has the area of the disc
CROSS = np.vstack([_arm @ np.linalg.matrix_power([[0, 1], [-1, 0]], quarter) for quarter in range(4)])


@dataclass(frozen=True, eq=False)
class SearchArray:
    image: NDArray[np.uint8]  # (size, size, rgb)
    target: NDArray[np.float64]  # (xy,) the centre of the odd item's cell, in pixels
    cell: float  # the side of a cell, in pixels

    def hit(self, gaze: NDArray[np.floating]) -> NDArray[np.bool_]:
        """Whether each gaze point (..., xy) is in the odd item's cell. Missing gaze is a miss."""
        return np.abs(gaze - self.target).max(axis=-1) < self.cell / 2


def search_array(feature: str, seed: int, size: int = 256) -> SearchArray:
    """Draw an array whose odd item differs in `feature`; for `texture`, a square hatched the other way."""
    if feature not in FEATURES:
        raise InputError(f"Pop-out has the features {', '.join(FEATURES)}, not {feature!r}.")
    rng = np.random.default_rng([FEATURES.index(feature), seed])
    side = size * OVERSAMPLING
    cell = side / (CELLS + 1)
    # The whole array is shifted at random, so that it never lines up with a model's patches.
    centres = cell * (np.argwhere(np.ones((CELLS, CELLS))) + 1 + rng.uniform(-0.25, 0.25, 2))
    odd = rng.integers(len(centres))
    if feature == "texture":
        canvas = _hatching(rng, side, centres[odd], cell)
    else:
        canvas = np.full((side, side, 3), BACKGROUND, np.uint8)
        looks = _two_looks(feature, rng)[:: rng.choice([1, -1])]
        for index, centre in enumerate(centres):
            outline, colour = looks[int(index == odd)]
            corners = centre + cell * (rng.uniform(-0.06, 0.06, 2) + 0.26 * outline)
            cv2.fillPoly(canvas, [corners.round().astype(np.int32)], colour)
    image = cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA)
    return SearchArray(image, (centres[odd] + 0.5) / OVERSAMPLING - 0.5, cell / OVERSAMPLING)


def _two_looks(feature: str, rng: np.random.Generator) -> list[tuple[NDArray, list[float]]]:
    """The outlines and colours of the two kinds of item."""
    if feature == "colour":
        hues = (rng.random() + np.array([0, 0.5])) % 1
        return [(DISC, [255 * value for value in colorsys.hsv_to_rgb(hue, 0.9, 0.9)]) for hue in hues]
    angle = rng.uniform(0, np.pi)
    outlines = {
        "size": [0.7 * DISC, 1.4 * DISC],
        "shape": [DISC, _rotated(CROSS, angle)],
        "orientation": [_rotated(BAR, angle), _rotated(BAR, angle + np.pi / 2)],
    }
    ink = [float(rng.choice([20, 236]))] * 3
    return [(outline, ink) for outline in outlines[feature]]


def _rotated(outline: NDArray, angle: float) -> NDArray:
    return outline @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _hatching(rng: np.random.Generator, side: int, centre: NDArray, cell: float) -> NDArray[np.uint8]:
    x, y = np.arange(side) - centre[0], np.arange(side)[:, None] - centre[1]
    angle, phase = rng.uniform(0, np.pi), rng.random()
    inside = (np.abs(x) < cell / 2) & (np.abs(y) < cell / 2)
    across = np.where(inside, x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle))
    stripes = np.floor(2 * (across / (cell / 5) + phase)).astype(np.int32) & 1
    return cv2.cvtColor(np.array([20, 236], np.uint8)[stripes], cv2.COLOR_GRAY2RGB)


def hit_rates(hits: NDArray[np.bool_]) -> pd.DataFrame:
    """One row per viewer of `hits` (viewers, arrays): the rate, its exact 95% interval, and a test.

    `p` is the one-sided binomial probability of as many hits by chance, with no correction.
    """
    count, arrays = hits.sum(axis=1), hits.shape[1]
    tests = {n: stats.binomtest(int(n), arrays).proportion_ci() for n in np.unique(count)}
    return pd.DataFrame(
        {
            "arrays": arrays,
            "hits": count,
            "rate": count / arrays,
            "low": [tests[n].low for n in count],
            "high": [tests[n].high for n in count],
            "chance": CHANCE,
            "p": stats.binom.sf(count - 1, arrays, CHANCE),
        }
    )

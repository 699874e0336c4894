"""Distances between scanpaths: the median over time of their separation (the paper's eq. 5 and 6)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from vitgaze.analysis.threads import for_each

BLOCK_SAMPLES = 2**17  # a block's few float32 work arrays stay in a core's cache


def median_distances(
    scanpaths: NDArray, people: NDArray, frame_on_screen: NDArray | None = None
) -> NDArray[np.float64]:
    """Median Euclidean distance of each scanpath from each person, over the samples that both have.

    Args:
        scanpaths: (n, samples, xy), or (n, frames, xy) with `frame_on_screen`. NaN is missing.
        people: (people, samples, xy).
        frame_on_screen: (samples,) the index into `scanpaths` of each sample.

    Returns:
        (n, people), NaN for a pair with no sample in common.
    """
    return _distances(scanpaths, people, frame_on_screen, lower_half=False)


def distances_between(people: NDArray) -> NDArray[np.float64]:
    """Give the `median_distances` of (people, samples, xy) from each other, measuring each pair once."""
    lower = np.tril(_distances(people, people, None, lower_half=True))
    return lower + np.tril(lower, -1).T


def _distances(
    scanpaths: NDArray, people: NDArray, frame_on_screen: NDArray | None, lower_half: bool
) -> NDArray[np.float64]:
    distances = np.full((len(scanpaths), len(people)), np.nan)
    samples = people.shape[1]
    if not samples:
        return distances
    # Opposite infinities: any pair with a missing side is infinitely far apart, and so sorts last.
    people_xy, people_valid = _planes(people, np.inf)
    rows = max(1, BLOCK_SAMPLES // samples)

    def measure(start: int) -> None:
        block = scanpaths[start : start + rows]
        (x, y), valid = _planes(block if frame_on_screen is None else block[:, frame_on_screen], -np.inf)
        complete, last = valid.all(), min(start + rows, len(people)) if lower_half else len(people)
        at_once = max(1, rows // len(block))  # several people, where the block is small
        for first in range(0, last, at_once):
            some = slice(first, first + at_once)
            squares, dy = x - people_xy[0, some, None], y - people_xy[1, some, None]
            np.square(squares, out=squares)
            squares += np.square(dy, out=dy)
            both = people_valid[some, None] if complete else people_valid[some, None] & valid
            distances[start : start + rows, some] = _median_root(squares, both.sum(axis=2)).T

    for_each(measure, range(0, len(scanpaths), rows))
    distances[np.isinf(distances)] = np.nan
    return distances


def _planes(scanpaths: NDArray, missing: float) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    planes = np.array(np.moveaxis(scanpaths, -1, 0), dtype=np.float32, order="C")
    valid = np.isfinite(planes[0]) & np.isfinite(planes[1])
    planes[:, ~valid] = missing
    return planes, valid


def _median_root(squares: NDArray[np.float32], counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Median of the roots of the `counts` smallest values along the last axis, which is reordered."""
    keys = squares.view(np.int32)  # non-negative floats order like their bits, which sort faster
    if counts.size > 1:
        keys.sort()
        middles = np.stack([(counts - 1) // 2, counts // 2])
        low, high = np.take_along_axis(squares[None], middles[..., None], axis=-1)[..., 0]
    else:
        middle, odd = divmod(counts.item(), 2)
        keys.partition(middle)
        high = squares[..., middle]
        low = high if odd or not middle else keys[..., :middle].max(axis=-1).view(np.float32)
    return (np.sqrt(low, dtype=np.float64) + np.sqrt(high, dtype=np.float64)) / 2


def median_between_people(distances: NDArray) -> float:
    """Median over the known pairs of different people in a square matrix; NaN if there is none."""
    pairs = distances[np.triu_indices(len(distances), 1)]
    known = pairs[~np.isnan(pairs)]
    return float(np.median(known)) if known.size else np.nan


def mean_over_clips(shape: tuple[int, int], clips: Iterable[tuple[tuple, NDArray]]) -> NDArray[np.float64]:
    """Average each clip's block of distances into one matrix, skipping NaN.

    `clips` holds, per clip, the index of its block in the matrix and the block.
    """
    total, count = np.zeros(shape), np.zeros(shape)
    for index, block in clips:
        total[index] += np.nan_to_num(block)
        count[index] += ~np.isnan(block)
    return np.divide(total, count, out=np.full(shape, np.nan), where=count > 0)


def fill_unknown_pairs(distances: NDArray) -> NDArray[np.float64]:
    """Give each unknown pair the mean of the two people's median known distances (eq. 6).

    As in the paper's code, those medians count the zero on the diagonal.
    """
    medians = np.nanmedian(distances, axis=1)
    return np.where(np.isnan(distances), np.add.outer(medians, medians) / 2, distances)

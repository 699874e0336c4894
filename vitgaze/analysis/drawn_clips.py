"""Mean distances over clips and people that are drawn with repeats, for many draws of one study.

A draw takes a few array operations, however many clips there are and whoever saw which.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

PAIRS_AT_ONCE = 2**20


class ClipViewers(NamedTuple):
    viewers: NDArray[np.intp]  # each one's number among all the people
    between: NDArray[np.float64]  # (viewers, viewers) distances; NaN where unknown
    from_scanpaths: NDArray[np.float64]  # (scanpaths, viewers)


class DrawnClips:
    """Averages distances over clips, each in units of its median between the people who are drawn."""

    def __init__(self, clips: Sequence[ClipViewers], people: int) -> None:
        self.clips, self.people = len(clips), people
        at_once = max(1, PAIRS_AT_ONCE // max(len(clip.viewers) for clip in clips) ** 2)
        self._pairs = [
            _Pairs(clips[first : first + at_once], first) for first in range(0, len(clips), at_once)
        ]
        self._person = np.concatenate([clip.viewers for clip in clips])  # of each recording
        self._clip = np.arange(len(clips)).repeat([len(clip.viewers) for clip in clips])
        self._distances = np.concatenate([clip.from_scanpaths.T for clip in clips])
        self._known = np.isfinite(self._distances).astype(np.float32)
        np.nan_to_num(self._distances, copy=False)

    def means(self, clips: NDArray[np.intp], people: NDArray[np.intp]) -> tuple[NDArray, NDArray]:
        """Give the (people, people) and (scanpaths, people) mean distances of one draw."""
        times_drawn = np.bincount(people, minlength=self.people)
        medians = np.concatenate([pairs.medians(times_drawn) for pairs in self._pairs])
        counts = np.bincount(clips, minlength=self.clips) * (medians > 0)
        weights = np.divide(counts, medians, out=np.zeros(self.clips), where=counts > 0)
        among_people = self._among_people(weights, counts)
        from_scanpaths = _mean(
            self._by_person(weights) @ self._distances,
            self._by_person(counts.astype(np.float32)) @ self._known,
        )
        return among_people[np.ix_(people, people)], from_scanpaths[people].T

    def _among_people(self, weights: NDArray, counts: NDArray) -> NDArray[np.float64]:
        sums = np.zeros((2, self.people**2))
        for pairs in self._pairs:
            cell = pairs.first.astype(np.intp) * self.people + pairs.second
            sums[0] += np.bincount(cell, pairs.distance * pairs.of_each(weights), self.people**2)
            sums[1] += np.bincount(cell, pairs.of_each(counts), self.people**2)
        # Each pair is listed in one order only.
        total, count = (square + square.T for square in sums.reshape(2, self.people, self.people))
        return _mean(total, count)

    def _by_person(self, weights: NDArray) -> csr_array:
        """Make the (people, recordings) matrix that sums a person's recordings with their clips' weights."""
        recordings = np.arange(len(self._person))
        return csr_array((weights[self._clip], (self._person, recordings)), (self.people, len(recordings)))


class _Pairs:
    """The pairs of viewers with a known distance in some consecutive clips, by clip and then by distance."""

    def __init__(self, clips: Sequence[ClipViewers], first_clip: int) -> None:
        firsts, seconds, distances = [], [], []
        for clip in clips:
            first, second = np.nonzero(np.triu(np.isfinite(clip.between)))
            order = np.argsort(clip.between[first, second])
            firsts.append(clip.viewers[first[order]].astype(np.int32))
            seconds.append(clip.viewers[second[order]].astype(np.int32))
            distances.append(clip.between[first[order], second[order]])
        self.first, self.second = np.concatenate(firsts), np.concatenate(seconds)
        self.distance = np.concatenate(distances)
        self._clips = slice(first_clip, first_clip + len(clips))
        self._lengths = np.array([len(own) for own in distances])

    def of_each(self, by_clip: NDArray) -> NDArray:
        """Give each pair the value of its clip."""
        return by_clip[self._clips].repeat(self._lengths)

    def medians(self, times_drawn: NDArray[np.intp]) -> NDArray[np.float64]:
        """Give each clip's median over the drawn pairs of different people; 0 if it has none."""
        repeats = times_drawn[self.first] * times_drawn[self.second] * (self.first != self.second)
        before = np.append(0, np.cumsum(repeats))  # how many drawn pairs come before each one
        bounds = before[np.append(0, np.cumsum(self._lengths))]
        counts, medians = np.diff(bounds), np.zeros(len(self._lengths))
        middles = bounds[:-1] + np.array([(counts - 1) // 2, counts // 2])
        at_middles = np.searchsorted(before, middles[:, counts > 0], side="right") - 1
        medians[counts > 0] = self.distance[at_middles].mean(axis=0)
        return medians


def _mean(total: NDArray, count: NDArray) -> NDArray[np.float64]:
    return np.divide(total, count, out=np.full(total.shape, np.nan), where=count > 0)

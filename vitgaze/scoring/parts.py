"""A study cut into parts that can be held out or resampled: its clips, or the blocks of its only clip."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from vitgaze.analysis.distance import median_distances
from vitgaze.scoring.space import HumanSpace, between_people, scored_samples, to_people

BLOCKS, FOLDS = 10, 5

# Given parts and distinct people (rising): the distances among those people, and from each scanpath to them.
Measure = Callable[[NDArray[np.intp], NDArray[np.intp]], tuple[NDArray, NDArray]]


class Parts:
    def __init__(self, space: HumanSpace) -> None:
        self.space, self.everyone = space, space.subspaces[0]
        frames = {clip.name: len(clip.stimulus.frame_times[:: space.frame_step]) for clip in space.clips}
        self.split = "clips" if len(frames) > 1 else "blocks"
        if self.split == "clips":
            self.count = len(frames)
            self.of_frames = {
                name: np.full(length, part) for part, (name, length) in enumerate(frames.items())
            }
            self.fold = np.arange(self.count) % FOLDS  # dealt in turn, so that genres spread over the folds
        else:
            ((name, length),) = frames.items()
            self.count = min(BLOCKS, length)
            self.of_frames = {name: np.arange(length) * self.count // length}
            self.fold = (
                np.arange(self.count) * min(FOLDS, self.count) // self.count
            )  # neighbours stay together

    def measure(self, points: dict[str, NDArray]) -> Measure:
        return self._by_clips(points) if self.split == "clips" else self._by_blocks(points)

    def _by_clips(self, points: dict[str, NDArray]) -> Measure:
        everyone, step = self.everyone, self.space.frame_step
        by_clip = {
            c.name: median_distances(points[c.name], *scored_samples(c, step)) for c in self.space.clips
        }

        def measure(parts: NDArray[np.intp], people: NDArray[np.intp]) -> tuple[NDArray, NDArray]:
            chosen = (
                [everyone.clips[part] for part in parts],
                [everyone.participants[i] for i in people],
                True,
            )
            return between_people(*chosen), to_people(by_clip, *chosen)

        return measure

    def _by_blocks(self, points: dict[str, NDArray]) -> Measure:
        ((measured,), names) = self.everyone.clips, self.everyone.participants
        clip, scale = measured.clip, measured.median if self.everyone.normalised else 1
        gaze, frames = scored_samples(clip, self.space.frame_step)
        gaze = gaze[[clip.participants.index(name) for name in names]]
        blocks = [np.flatnonzero(self.of_frames[clip.name][frames] == part) for part in range(self.count)]

        def measure(parts: NDArray[np.intp], people: NDArray[np.intp]) -> tuple[NDArray, NDArray]:
            samples = np.concatenate([blocks[part] for part in parts])
            own = gaze[np.ix_(people, samples)]
            return median_distances(own, own) / scale, median_distances(
                points[clip.name], own, frames[samples]
            ) / scale

        return measure

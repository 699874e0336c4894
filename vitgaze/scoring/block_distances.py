"""A study's distances on some of its blocks and people, for holding data out and for resampling."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vitgaze.analysis.distance import distances_between, median_between_people, median_distances
from vitgaze.analysis.drawn_clips import ClipViewers, DrawnClips
from vitgaze.scoring.human_space import HumanSpace
from vitgaze.scoring.sampling import scored_gaze
from vitgaze.scoring.splits import Splits

# Given blocks and people, either with repeats: the distances among the people, and from scanpaths to them.
Measure = Callable[[NDArray[np.intp], NDArray[np.intp]], tuple[NDArray, NDArray]]


def block_measure(
    space: HumanSpace, splits: Splits, points: dict[str, NDArray], by_clip: dict[str, NDArray]
) -> Measure:
    """Make the `Measure` of these scanpaths. `by_clip` is what `space.measure` gives for them."""
    if splits.split == "blocks":
        return partial(_measure_one_clip, space, splits, points)
    people = pd.Index(space.everyone.participants)
    clips = []
    for measured in space.everyone.clips:
        # Viewers who were left out share a spare place at the end.
        viewers = people.get_indexer(measured.clip.participants) % (len(people) + 1)
        clips.append(ClipViewers(viewers, measured.between_people, by_clip[measured.clip.name]))
    return DrawnClips(clips, len(people) + 1).means


def _measure_one_clip(
    space: HumanSpace,
    splits: Splits,
    points: dict[str, NDArray],
    blocks: NDArray[np.intp],
    people: NDArray[np.intp],
) -> tuple[NDArray, NDArray]:
    """Join these blocks of the only clip, and measure them as one."""
    [clip] = space.clips
    gaze, frames = scored_gaze(clip, space.settings)
    block_of_sample = splits.block_of_frame[clip.name][frames]
    samples = np.concatenate([np.flatnonzero(block_of_sample == block) for block in blocks])
    distinct, positions = np.unique(people, return_inverse=True)
    viewers = pd.Index(clip.participants).get_indexer(space.everyone.participants)[distinct]
    gaze = gaze[viewers][:, samples]
    among_people = distances_between(gaze)[np.ix_(positions, positions)]
    from_scanpaths = median_distances(points[clip.name], gaze, frames[samples])[:, positions]
    if not space.everyone.normalised:
        return among_people, from_scanpaths
    median = median_between_people(np.where(people[:, None] == people, np.nan, among_people)) or np.nan
    return among_people / median, from_scanpaths / median

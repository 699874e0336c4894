"""MDS distances with two groups' tracking loss made equal.

A median over fewer samples is noisier, and that noise raises a person's MDS distance. So a group that is
tracked worse seems less typical, even if it looks at the same places.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vitgaze.analysis.distance import distances_between, fill_unknown_pairs, median_between_people
from vitgaze.analysis.mds import metric_mds
from vitgaze.scoring.analyses.groups.pairs import GroupPair
from vitgaze.scoring.human_space import ClipDistances, HumanSpace, between_people
from vitgaze.scoring.sampling import scored_gaze

UNEQUAL_TRACKING = 0.05  # a difference in mean valid share from which it is worth a second fit


def with_equal_loss(
    gaze: NDArray, in_first: NDArray, in_second: NDArray, rng: np.random.Generator
) -> NDArray:
    """Add to each scanpath of (people, samples, xy) the gaps of a random one from the other group."""
    lost, equal = np.isnan(gaze), gaze.copy()
    for own, other in [(in_first, in_second), (in_second, in_first)]:
        if other.any():
            donors = np.resize(rng.permutation(np.flatnonzero(other)), own.sum())
            equal[own] = np.where(lost[donors], np.nan, gaze[own])
    return equal


def distances_at_equal_loss(space: HumanSpace, pair: GroupPair) -> pd.Series:
    """Fit the people's space again on gaze `with_equal_loss`, and give each one's MDS distance."""
    rng, names, clips = np.random.default_rng(0), pair.covariates.index, []
    for clip in space.clips:
        viewers = pd.Index(clip.participants)
        groups = viewers.isin(names[pair.in_first]), viewers.isin(names[~pair.in_first])
        gaze = with_equal_loss(scored_gaze(clip, space.settings)[0], *groups, rng)
        distances = distances_between(gaze)
        if (median := median_between_people(distances)) > 0:
            clips.append(ClipDistances(clip, distances, median))
    people = space.everyone.participants
    known = between_people(clips, people, space.everyone.normalised)
    kept = np.isfinite(known).sum(axis=1) > 1  # filling in would make someone with no gaze left typical
    if not kept.any():
        return pd.Series(dtype=float)
    points = metric_mds(fill_unknown_pairs(known[np.ix_(kept, kept)]))
    return pd.Series(np.linalg.norm(points, axis=1), pd.Index(people)[kept])

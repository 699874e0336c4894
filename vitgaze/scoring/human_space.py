"""The space of a study's people. It is fitted once; any number of models are then placed in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from vitgaze.analysis.consensus import GROUPS, consensus_scanpaths
from vitgaze.analysis.distance import (
    distances_between,
    fill_unknown_pairs,
    mean_over_clips,
    median_between_people,
    median_distances,
)
from vitgaze.analysis.held_out import left_out_distances
from vitgaze.analysis.mds import metric_mds
from vitgaze.errors import InputError
from vitgaze.results.schema import ALL
from vitgaze.scoring.cache import Cache
from vitgaze.scoring.sampling import scored_frames, scored_gaze
from vitgaze.scoring.settings import Settings
from vitgaze.studies.study import Clip, Study

FEWEST_PEOPLE = 3
FEW_PEOPLE = 20


@dataclass(frozen=True, eq=False)
class ClipDistances:
    """How far apart the viewers of one clip looked, in pixels."""

    clip: Clip
    between_people: NDArray[np.float64]  # (participants, participants)
    median: float  # over pairs of different people


@dataclass(frozen=True, eq=False)
class Subspace:
    """The people who saw one subset of the clips: all of them, or a genre."""

    subset: str
    participants: list[str]
    clips: list[ClipDistances]
    normalised: bool  # distances are in units of each clip's median, not in pixels
    known: NDArray[np.float64]  # (participants, participants); NaN for a pair with no gaze in common
    reference: NDArray[np.bool_]  # who is in the reference group
    points: NDArray[np.float64]  # (participants, 32)
    plane: NDArray[np.float64]  # (participants, 2): a separate fit, for pictures
    typical: float  # the reference group's median distance from the origin; NaN if it cannot be a unit

    @property
    def unit(self) -> str:
        return "clip median" if self.normalised else "px"

    @property
    def distances(self) -> NDArray[np.float64]:
        return fill_unknown_pairs(self.known)

    @property
    def filled_share(self) -> float:
        return float(np.isnan(self.known).sum() / (self.known.size - len(self.known)))


@dataclass(frozen=True, eq=False)
class HumanSpace:
    study: Study
    settings: Settings
    subspaces: list[Subspace]  # all clips first, then each genre
    notes: list[str]  # the study's, and what the fit left out or wants known
    cache: Cache

    @property
    def everyone(self) -> Subspace:
        """Give the space of all people on all clips."""
        return self.subspaces[0]

    @property
    def clips(self) -> list[Clip]:
        """List the clips that are scored."""
        return [measured.clip for measured in self.everyone.clips]

    @cached_property
    def left_out(self) -> pd.Series:
        """Score each person as a model is scored, in a space fitted without them."""
        known = self.everyone.known
        distances = self.cache.computed("left-out", lambda: left_out_distances(known), known)
        return pd.Series(distances, self.everyone.participants)

    @cached_property
    def consensus(self) -> dict[str, NDArray[np.float32]]:
        """Give, by clip, the peak of the gaze of those outside each of the `consensus_groups`."""
        points = {}
        for clip in self.clips:
            count, groups = (
                len(scored_frames(clip.stimulus, self.settings)),
                self.consensus_groups(clip.participants),
            )
            points[clip.name] = consensus_scanpaths(
                *scored_gaze(clip, self.settings), count, groups, clip.stimulus.size
            )
        return points

    def consensus_groups(self, people: Sequence[str]) -> NDArray[np.intp]:
        """Deal the study's participants into groups in turn, and give the group of each of these."""
        return pd.Index(self.study.participants).get_indexer(people) % GROUPS

    @property
    def network_settings(self) -> dict[str, Any]:
        """Give the arguments of `Heads` for this study."""
        settings, scale = self.settings, self.study.frame_scale
        return {"max_pixels": settings.max_pixels, "frame_scale": scale, "precision": settings.precision}

    def measure(self, points: dict[str, NDArray]) -> dict[str, NDArray[np.float64]]:
        """Measure each clip's (scanpaths, frames, xy) points against its viewers, in pixels."""
        return {
            clip.name: median_distances(points[clip.name], *scored_gaze(clip, self.settings))
            for clip in self.clips
        }


def fit_space(study: Study, settings: Settings = Settings(), cache: Cache | None = None) -> HumanSpace:  # noqa: B008
    """Measure the distances between people, and fit their MDS over all clips and within each genre."""
    notes, cache = list(study.notes), cache or Cache(enabled=False)
    _require_people(len(study.participants), study, notes)
    clips = []
    for clip in study.clips:
        gaze, _ = scored_gaze(clip, settings)
        distances = distances_between(gaze)
        median = median_between_people(distances)
        if median > 0:
            clips.append(ClipDistances(clip, distances, median))
        else:
            why = "its viewers' median distance is 0" if median == 0 else "no two viewers have gaze in common"
            notes.append(f"Left out clip '{clip.name}': {why}.")

    people = _comparable(study, clips)
    alone = [person for person in study.participants if person not in people]
    notes += [f"Left out '{person}': no gaze in common with anyone else." for person in alone]
    _require_people(len(people), study, notes)
    if len(people) < FEW_PEOPLE:
        notes.append(
            f"Only {len(people)} participants. Under {FEW_PEOPLE}, people inside the fit score lower than "
            "they would as newcomers, so compare models with the ceiling, not with the typical viewer."
        )
    subspaces = [_fit(study, ALL, people, clips, cache, notes)]
    for genre in dict.fromkeys(measured.clip.genre for measured in clips if measured.clip.genre):
        if genre == ALL:
            raise InputError(f"A genre cannot be called '{ALL}': that names the whole study in the results.")
        of_genre = [measured for measured in clips if measured.clip.genre == genre]
        if len(people := _comparable(study, of_genre)) >= FEWEST_PEOPLE:
            subspaces.append(_fit(study, genre, people, of_genre, cache, notes))
        else:
            notes.append(
                f"Genre '{genre}' is not scored by itself: it has only {len(people)} usable viewers."
            )
    return HumanSpace(study, settings, subspaces, notes, cache)


def _require_people(count: int, study: Study, notes: list[str]) -> None:
    if count < FEWEST_PEOPLE:
        problem = f"Scoring needs at least three participants with usable gaze; '{study.name}' has {count}."
        raise InputError("\n".join([problem, *notes]))


def _comparable(study: Study, clips: Sequence[ClipDistances]) -> list[str]:
    """List the people with a known distance to another. Filling in would make anyone else typical."""
    known = {
        person
        for measured in clips
        for person, row in zip(measured.clip.participants, measured.between_people, strict=True)
        if np.isfinite(row).sum() > 1
    }
    return [person for person in study.participants if person in known]


def _layout(
    clips: Sequence[ClipDistances], people: list[str], normalised: bool
) -> Iterator[tuple[ClipDistances, NDArray[np.intp], float]]:
    """Yield each clip, its viewers' positions among `people`, and what its distances are divided by.

    Viewers who were left out share a spare place at the end.
    """
    place = {person: i for i, person in enumerate(people)}
    for measured in clips:
        viewers = np.array([place.get(person, len(people)) for person in measured.clip.participants])
        yield measured, viewers, measured.median if normalised else 1.0


def between_people(
    clips: Sequence[ClipDistances], people: list[str], normalised: bool
) -> NDArray[np.float64]:
    """Average the (people, people) distances over the clips that both saw."""
    blocks = (
        (np.ix_(viewers, viewers), clip.between_people / scale)
        for clip, viewers, scale in _layout(clips, people, normalised)
    )
    return mean_over_clips((len(people) + 1, len(people) + 1), blocks)[:-1, :-1]


def to_people(
    by_clip: dict[str, NDArray], clips: Sequence[ClipDistances], people: list[str], normalised: bool
) -> NDArray[np.float64]:
    """Average scanpaths' pixel distances from each clip's viewers into (scanpaths, people)."""
    blocks = (
        ((slice(None), viewers), by_clip[clip.clip.name] / scale)
        for clip, viewers, scale in _layout(clips, people, normalised)
    )
    return mean_over_clips((len(by_clip[clips[0].clip.name]), len(people) + 1), blocks)[:, :-1]


def _fit(
    study: Study, subset: str, people: list[str], clips: list[ClipDistances], cache: Cache, notes: list[str]
) -> Subspace:
    where = "" if subset == ALL else f" in genre '{subset}'"
    normalised = len(study.clips) > 1
    known = between_people(clips, people, normalised)
    distances = fill_unknown_pairs(known)
    points = cache.computed("mds", lambda: metric_mds(distances), distances)
    reference = np.array([study.reference_group in (None, study.groups[person]) for person in people])
    typical = float(np.median(np.linalg.norm(points[reference], axis=1))) if reference.any() else np.nan
    if not typical > 1e-9 * distances.max():
        why = (
            "the reference group's median distance is 0" if reference.any() else "no reference viewer is left"
        )
        notes.append(f"relative_distance is empty{where}: {why}.")
        typical = np.nan

    subspace = Subspace(
        subset, people, clips, normalised, known, reference, points, metric_mds(distances, 2), typical
    )
    if share := subspace.filled_share:
        notes.append(
            f"{100 * share:.3g}% of pairs of people{where} have no gaze in common and were filled in."
        )
    if connected_components(np.isfinite(known), return_labels=False) > 1:
        notes.append(
            f"The people{where} form sets with no clip in common; only filled-in distances link them."
        )
    return subspace

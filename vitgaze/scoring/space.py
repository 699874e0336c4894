"""The space of a study's people. It is fitted once; any number of models are then placed in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from vitgaze.analysis.distance import (
    fill_unknown_pairs,
    mean_over_clips,
    median_between_people,
    median_distances,
)
from vitgaze.analysis.mds import metric_mds
from vitgaze.errors import InputError
from vitgaze.studies.study import Clip, Study

ALL = "all"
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
    distances: NDArray[np.float64]  # (participants, participants), with unknown pairs filled in
    filled_share: float
    points: NDArray[np.float64]  # (participants, 32)
    plane: NDArray[np.float64]  # (participants, 2): a separate fit, for pictures
    typical: float  # the reference group's median distance from the origin; NaN if it cannot be a unit

    @property
    def unit(self) -> str:
        return "clip median" if self.normalised else "px"

    def distances_of(self, by_clip: dict[str, NDArray]) -> NDArray[np.float64]:
        """Newcomers' pixel distances to each clip's viewers → (newcomers, participants)."""
        newcomers, count = len(next(iter(by_clip.values()))), len(self.participants)
        blocks = (
            ((slice(None), viewers), by_clip[clip.clip.name] / scale)
            for clip, viewers, scale in _layout(self.clips, self.participants, self.normalised)
        )
        return mean_over_clips((newcomers, count + 1), blocks)[:, :count]


@dataclass(frozen=True, eq=False)
class HumanSpace:
    study: Study
    frame_step: int
    subspaces: list[Subspace]  # all clips first, then each genre
    notes: list[str]  # the study's, and what the fit left out or wants known

    @property
    def clips(self) -> list[Clip]:
        """The clips that count."""
        return [measured.clip for measured in self.subspaces[0].clips]


def scored_samples(clip: Clip, frame_step: int) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """People's gaze while a scored frame is on screen, and that frame's place among the scored ones."""
    kept = clip.frame_on_screen % frame_step == 0
    return clip.gaze if kept.all() else clip.gaze[:, kept], clip.frame_on_screen[kept] // frame_step


def fit_space(study: Study, frame_step: int = 1) -> HumanSpace:
    notes = list(study.notes)
    _require_people(len(study.participants), study, notes)
    clips = []
    for clip in study.clips:
        gaze, _ = scored_samples(clip, frame_step)
        distances = median_distances(gaze, gaze)
        median = median_between_people(distances)
        if median > 0:
            clips.append(ClipDistances(clip, distances, median))
        else:
            why = "its viewers' median distance is 0" if median == 0 else "no two viewers have gaze in common"
            notes.append(f"Left out clip '{clip.name}': {why}.")

    people = _comparable(study, clips)
    notes += [
        f"Left out '{p}': no gaze in common with others." for p in study.participants if p not in people
    ]
    _require_people(len(people), study, notes)
    if len(people) < FEW_PEOPLE:
        notes.append(
            f"Only {len(people)} participants. With under {FEW_PEOPLE}, people inside the fit score lower than "
            "they would as newcomers, so models look less human than they are."
        )
    subspaces = [_fit(study, ALL, people, clips, notes)]
    for genre in dict.fromkeys(measured.clip.genre for measured in clips if measured.clip.genre):
        if genre == ALL:
            raise InputError(f"A genre cannot be called '{ALL}': that names the whole study in the results.")
        of_genre = [measured for measured in clips if measured.clip.genre == genre]
        if len(people := _comparable(study, of_genre)) >= FEWEST_PEOPLE:
            subspaces.append(_fit(study, genre, people, of_genre, notes))
        else:
            notes.append(
                f"Genre '{genre}' is not scored by itself: it has only {len(people)} usable viewers."
            )
    return HumanSpace(study, frame_step, subspaces, notes)


def _require_people(count: int, study: Study, notes: list[str]) -> None:
    if count < FEWEST_PEOPLE:
        problem = f"Scoring needs at least three participants with usable gaze; '{study.name}' has {count}."
        raise InputError("\n".join([problem, *notes]))


def _comparable(study: Study, clips: Sequence[ClipDistances]) -> list[str]:
    """Those with a known distance to someone else. Filling in would make any other a typical viewer."""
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
    """Each clip, its viewers' places among `people`, and what its distances are divided by.

    Viewers who were left out share a spare place at the end.
    """
    place = {person: i for i, person in enumerate(people)}
    for measured in clips:
        viewers = np.array([place.get(person, len(people)) for person in measured.clip.participants])
        yield measured, viewers, measured.median if normalised else 1.0


def _fit(
    study: Study, subset: str, people: list[str], clips: list[ClipDistances], notes: list[str]
) -> Subspace:
    where = "" if subset == ALL else f" in genre '{subset}'"
    count, normalised = len(people), len(study.clips) > 1
    blocks = (
        (np.ix_(viewers, viewers), clip.between_people / scale)
        for clip, viewers, scale in _layout(clips, people, normalised)
    )
    known = mean_over_clips((count + 1, count + 1), blocks)[:count, :count]
    filled_share = float(np.isnan(known).sum() / (count * (count - 1)))
    if filled_share:
        notes.append(
            f"{filled_share:.1%} of pairs of people{where} have no gaze in common and were filled in."
        )
    if connected_components(np.isfinite(known), return_labels=False) > 1:
        notes.append(
            f"The people{where} form sets with no clip in common; only filled-in distances link them."
        )

    distances = fill_unknown_pairs(known)
    points = metric_mds(distances)
    reference = [study.reference_group in (None, study.groups[person]) for person in people]
    typical = float(np.median(np.linalg.norm(points[reference], axis=1))) if any(reference) else np.nan
    if not typical > 1e-9 * distances.max():
        why = (
            "the reference group's median distance is 0" if any(reference) else "no reference viewer is left"
        )
        notes.append(f"relative_distance is empty{where}: {why}.")
        typical = np.nan
    return Subspace(
        subset, people, clips, normalised, distances, filled_share, points, metric_mds(distances, 2), typical
    )

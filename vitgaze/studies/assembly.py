"""From stimuli and recordings to a Study. Every source of data passes through here."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vitgaze.errors import InputError
from vitgaze.studies.clock import Recording, clock_times, frame_on_screen, scanpath
from vitgaze.studies.study import Clip, Segment, Stimulus, Study


@dataclass(frozen=True)
class Showing:
    """A clip before any gaze is attached to it."""

    name: str
    stimulus: Stimulus
    genre: str | None = None
    segments: tuple[Segment, ...] = ()


@dataclass
class Source:
    """What a reader hands over. Recordings are consumed one at a time, and may add to `notes` as they go."""

    study: Study  # all but the clips and the fingerprint; `groups` is empty where nobody is listed
    showings: Sequence[Showing]
    recordings: Iterable[Recording]
    notes: list[str] = field(default_factory=list)


def outline(
    name: str, sample_rate: float = 50.0, groups: Mapping[str, str | None] | None = None, **details: Any
) -> Study:
    """A study with no clips yet."""
    return Study(name, clips=(), groups=groups or {}, sample_rate=sample_rate, fingerprint="", **details)


def assemble(source: Source, min_valid: float) -> Study:
    study, notes = source.study, source.notes
    times = {s.name: clock_times(s.stimulus.duration, study.sample_rate) for s in source.showings}
    paths: dict[str, dict[str, NDArray[np.float32]]] = {name: {} for name in times}
    groups = dict(study.groups)
    overlap: dict[str, bool] = {}
    for recording in source.recordings:
        groups.setdefault(recording.participant, None)
        path = scanpath(recording, times[recording.clip])
        start, end = recording.span
        overlap[recording.clip] = overlap.get(recording.clip) or (
            start <= times[recording.clip][-1] and end >= 0
        )
        valid = np.isfinite(path[:, 0]).mean()
        if valid and valid >= min_valid:
            paths[recording.clip][recording.participant] = path
        else:
            notes.append(
                f"Left out {recording.participant} on {recording.clip}: valid on {valid:.0%} of the clip."
            )
    for name, overlaps in overlap.items():
        if not overlaps:
            raise InputError(f"The gaze for {name} does not overlap the clip in time.")
    clips = []
    for showing in source.showings:
        seen = paths.pop(showing.name)
        viewers = tuple(participant for participant in groups if participant in seen)
        if viewers:
            gaze = np.stack([seen[viewer] for viewer in viewers])
            on_screen = frame_on_screen(showing.stimulus, times[showing.name])
            clips.append(
                Clip(
                    showing.name, showing.stimulus, viewers, gaze, on_screen, showing.genre, showing.segments
                )
            )
    usable = {participant for clip in clips for participant in clip.participants}
    notes += [f"Left out {p}: no usable recording." for p in groups if p not in usable]
    study = replace(
        study, clips=tuple(clips), groups={p: g for p, g in groups.items() if p in usable}, notes=tuple(notes)
    )
    return replace(study, fingerprint=_fingerprint(study))


def _fingerprint(study: Study) -> str:
    settings = [study.sample_rate, study.reference_group, study.frame_scale, study.viewing_sigma]
    digest = hashlib.sha256(repr([*settings, list(study.groups.items())]).encode())
    for clip in study.clips:
        digest.update(repr([clip.name, clip.stimulus.fingerprint, clip.participants, clip.genre]).encode())
        digest.update(clip.gaze.tobytes())
        digest.update(clip.frame_on_screen.astype(np.int64).tobytes())
    return digest.hexdigest()[:16]

"""Finding the recordings that were read with the wrong units, origin or clock."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vitgaze.studies.clock import Recording
from vitgaze.studies.names import listing
from vitgaze.studies.quality.symptoms import GRAVE, REFUSING, SYMPTOMS, Severity
from vitgaze.studies.study import Stimulus

OVERRUN = 2.0  # seconds that a recording may run past its clip without remark


def examine_recording(
    recording: Recording, path: NDArray[np.float32], stimulus: Stimulus
) -> dict[str, object]:
    """Make one row of Study.recordings, from a recording and its scanpath."""
    start, end = recording.span
    seen = path[np.isfinite(path[:, 0])]
    on_frame = share_inside(seen, stimulus.size) if len(seen) else np.nan
    covered = max(min(end, stimulus.duration) - max(start, 0), 0) / stimulus.duration
    found = dict(_clock_symptoms(recording, stimulus, covered))
    found |= {recording.symptom: True, "missing code": recording.suspected_code}
    if len(seen):
        found |= dict(_place_symptoms(seen, stimulus.size, on_frame))
    return {
        "participant": recording.participant,
        "clip": recording.clip,
        "rows": len(recording.time),
        "start": start,
        "end": end,
        "covered": covered,
        "valid": len(seen) / len(path),
        "on_frame": on_frame,
        "symptom": next((name for name in SYMPTOMS if found.get(name)), ""),
        "code": recording.suspected_code,
        "pixels_per_degree": recording.pixels_per_degree or np.nan,
    }


def _clock_symptoms(recording: Recording, stimulus: Stimulus, covered: float) -> Iterator[tuple[str, object]]:
    (start, end), duration = recording.span, stimulus.duration
    order = np.argsort(recording.time, kind="stable")
    steps = np.diff(recording.time[order])
    interval = np.median(steps[steps > 0]) if steps.any() else 0.0
    gaze = recording.gaze[order]
    jumps, over_two = (np.abs(gaze[lag:] - gaze[:-lag]).sum(axis=1) for lag in (1, 2))
    yield "slow clock", end - start > 100 * duration and interval > 0.4
    yield "no overlap", start >= duration or end < 0
    yield "fast clock", end - start < duration / 100 and len(steps) > 0
    # A tracker faster than its clock's last digit repeats times too, but only a millisecond apart.
    yield "shared times", ((jumps > 0) & (steps == 0)).sum() > len(steps) / 4 and not 0 < interval < 0.0015
    if recording.duration is None:
        # An eye does not leap away and straight back at most of its samples.
        leaps = jumps[1:] > np.maximum(4 * over_two, max(stimulus.size) / 50)
        yield "interleaved", leaps.sum() > max(np.isfinite(over_two).sum() / 2, 10)
        yield "sparse", interval > 1 / 8
    else:
        yield "interleaved", recording.duration.sum() > 1.5 * (end - start)
        yield "long fixations", len(steps) > 1 and np.median(recording.duration) > 50 * interval
    yield "short", covered + interval / duration < 0.8
    yield "long", runs_long(end, duration)


def runs_long(end: float, duration: float) -> bool:
    """Tell whether a recording that ends then runs well past a clip of this duration."""
    return end > max(1.25 * duration, duration + OVERRUN)


def _place_symptoms(
    seen: NDArray[np.float32], size: tuple[int, int], on_frame: float
) -> Iterator[tuple[str, object]]:
    low, middle, high = np.percentile(seen, [10, 50, 90], axis=0)
    at_corner = (np.minimum(middle, size - middle) < 2).all() or on_frame < 0.5
    yield "tiny range", at_corner and 0 < (high - low).max() < 2
    yield "huge range", (np.abs(middle) > np.multiply(size, 20)).any() and (high > low).any()
    yield "negative", (seen < 0).any(axis=1).mean() > 0.5
    yield "off frame", on_frame < 0.5
    yield "partly off frame", on_frame < 0.85


def to_leave_out(recordings: pd.DataFrame) -> pd.Series:
    """Mark the recordings to leave out for a grave symptom. Those that refuse the study stay, to be drawn."""
    grave = recordings["symptom"].isin(GRAVE)
    return grave & ~_refusing(recordings)


def _refusing(recordings: pd.DataFrame) -> pd.Series:
    """Mark the recordings for which the whole study is refused."""
    grave = recordings["symptom"].isin(GRAVE)
    alone = recordings["symptom"].isin(REFUSING)
    return alone | (grave & _in_most(grave, recordings))


def _in_most(shows: pd.Series, recordings: pd.DataFrame) -> pd.Series:
    """Mark the recordings of each clip on which most recordings are marked in `shows`."""
    return shows.groupby(recordings["clip"]).transform("mean") > 0.5


def faults_and_doubts(recordings: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Say what refuses the study, and what is only left out or doubtful."""
    faults: list[str] = []
    doubts: list[str] = []
    refusing = _refusing(recordings)
    for name, symptom in SYMPTOMS.items():
        shows = recordings["symptom"] == name
        widespread = shows & (refusing if symptom.grave else _in_most(shows, recordings))
        if widespread.any():
            clips = listing(recordings["clip"][widespread].unique())
            first = recordings[widespread].iloc[0]
            example = (
                f"{first.participant} on {first['clip']} runs from {first.start:.6g} to {first.end:.6g} s"
            )
            if first.valid:
                example += f", {first.on_frame:.0%} on the frame"
            numbers = ", ".join(re.findall(r"[-\d.]+", first.code))
            text = symptom.text.format(code=first.code, numbers=numbers)
            messages = faults if symptom.grave else doubts
            messages.append(f"Gaze on {clips} {_punctuated(text)} ({example}.)")
        few = recordings[shows & ~widespread & (recordings["used"] | symptom.grave)]
        if len(few) and symptom.severity is not Severity.COMMON:
            who = list(few["participant"] + " on " + few["clip"])
            if symptom.grave:
                doubts.append(f"Left out {', '.join(who)}: the gaze {_punctuated(symptom.text)}")
            else:
                doubts.append(f"Kept, but the gaze of {listing(who)} {_punctuated(symptom.text)}")
    return faults, doubts


def share_inside(points: NDArray[np.floating], size: tuple[int, int]) -> float:
    """Measure the share of points (rows, xy) that lie on a frame of this size."""
    return float(((points >= 0) & (points <= size)).all(axis=1).mean())


def _punctuated(text: str) -> str:
    return text if text.endswith("?") else f"{text}."

"""Numbers that trackers write in place of lost gaze. All are in the tracker's own units, eye by eye."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from vitgaze.studies.study_file.gaze_block import GazeBlock
from vitgaze.studies.study_file.values import Code

NINES = [10**digits - rest for digits in range(4, 10) for rest in (1, 0.1, 0.01, 0)]  # 9999, 9999.9, 10000, …
INTEGER_LIMITS = [2**bits - rest for bits in (15, 16) for rest in (0, 1)]
CODES = [-999, -999.9, -999.99, *(sign * code for code in NINES + INTEGER_LIMITS for sign in (1, -1))]
FRACTION_CODES = [-1, -9, 9, -99, 99, 999]  # far off the screen in fractions, but real positions in pixels
LARGEST = 1e9  # anything larger is a code too, such as the limit of a 32-bit number
USUAL_CODES = [0, -1, -9, -99, -100, -1000, 999]  # also real positions, so they need more evidence
EYELINK_LIMITS = [-3270, 3270]  # where it stops real gaze that is far off the screen
NEAR, FAR = 0.02, 0.2  # of the frame's width or height
MOST_CANDIDATES = 5


def mean_of_eyes(eyes: NDArray[np.float64], gaze: GazeBlock, found: Counter[str]) -> NDArray[np.float64]:
    """Average (rows, eyes, xy) over the tracked eyes, and set the lost ones to NaN in place.

    `found` counts the codes that the study file did not list.
    """
    cells = eyes.clip(-LARGEST, LARGEST).astype(np.float32)  # as precise as the codes that messages quote
    lost = np.isnan(eyes).any(axis=2) | _listed(cells, gaze.missing_values)
    coded = _certain_codes(cells, gaze) & ~lost[..., None]
    for value, count in zip(*np.unique(eyes[coded], return_counts=True), strict=True):
        found[f"{value:.10g}"] += int(count)
    lost |= coded.any(axis=2)
    eyes[lost] = np.nan
    with np.errstate(invalid="ignore"):
        return np.where(lost[..., None], 0, eyes).sum(axis=1) / (~lost).sum(axis=1, keepdims=True)


def _listed(cells: NDArray[np.float32], codes: list[Code]) -> NDArray[np.bool_]:
    """Mark the (rows, eyes) that hold one of the study file's missing_values."""

    def equals(axis: int, value: float | str) -> NDArray[np.bool_]:
        if isinstance(value, str):  # "any"
            return np.ones(cells.shape[:2], bool)
        return cells[..., axis] == np.float32(np.clip(value, -LARGEST, LARGEST))

    lost = np.zeros(cells.shape[:2], bool)
    for code in codes:
        if isinstance(code, tuple):
            lost |= equals(0, code[0]) & equals(1, code[1])
        elif code == 0:  # one coordinate of 0 is a real place
            lost |= equals(0, 0) & equals(1, 0)
        else:
            lost |= equals(0, code) | equals(1, code)
    return lost


def _certain_codes(cells: NDArray[np.float32], gaze: GazeBlock) -> NDArray[np.bool_]:
    """Mark the coordinates that cannot be gaze."""
    in_fractions = gaze.coordinates.endswith("fraction")
    alone = CODES + FRACTION_CODES if in_fractions else CODES
    coded = np.isin(cells, np.array(alone, np.float32)) | (np.abs(cells) >= LARGEST)
    if gaze.origin != "centre":  # where these pairs lie in the middle of the screen
        twice = cells[..., :1] == cells[..., 1:]
        coded |= twice & (cells <= 0) & np.isin(cells, USUAL_CODES)
    return coded & ~np.isin(cells, np.array(gaze.real_values, np.float32))


def suspected_code(
    points: NDArray[np.floating], on_frame: NDArray[np.floating], gaze: GazeBlock, fixations: bool
) -> str:
    """Find a value that behaves like a code, and spell it as missing_values takes it. Empty if none does.

    `points` (rows, xy) are one eye's in one recording. `on_frame` are the same in fractions of the frame.
    """
    tracked = np.isfinite(points).all(axis=1)
    points, on_frame = points[tracked].astype(np.float32), on_frame[tracked]
    for axes in ([0, 1], [0], [1]):
        values, places = np.ascontiguousarray(points[:, axes]), on_frame[:, axes]
        keys = values.view(f"i{4 * len(axes)}")[:, 0]  # a pair as one number, which sorts quickly
        outside = np.asarray(((places < 0) | (places > 1)).any(axis=1))
        usual = np.asarray(np.isin(values, USUAL_CODES).all(axis=1))
        if len(axes) == 2:
            usual &= values[:, 0] == values[:, 1]
            searches = [outside | usual, ~outside]
        else:  # many trackers stop one coordinate at the screen's edge
            searches = [outside & ~np.isin(values[:, 0], _screen_edges(gaze, axes[0]))]
        real = np.isin(values, np.array(gaze.real_values + EYELINK_LIMITS, np.float32)).any(axis=1)
        for eligible in searches:
            for key in _commonest(keys[eligible & ~real], 2 if fixations else 3):
                at = keys == key
                row = at.argmax()
                leap = NEAR if usual[row] or outside[row] else 3 * NEAR
                if _stands_apart(at, keys, places, leap) and _recurs(at, keys, usual[row], outside[row]):
                    text = ", ".join(np.format_float_positional(value, trim="-") for value in values[row])
                    return f"[{text}]" if len(axes) == 2 else text
    if not fixations and 0 not in gaze.real_values:
        for axis, code in enumerate(["[0, any]", "[any, 0]"]):
            if _drops_alone(points[:, axis] == 0, on_frame, axis):
                return code
    return ""


def _drops_alone(at: NDArray[np.bool_], on_frame: NDArray[np.floating], axis: int) -> bool:
    """Tell whether one coordinate keeps leaping far to a value while the other goes on as before."""
    changes = np.flatnonzero(np.diff(at))
    steps = np.abs(on_frame[changes + 1] - on_frame[changes])
    alone = (steps[:, axis] > FAR) & (steps[:, 1 - axis] < steps[:, axis] / 4)
    return bool(len(changes) >= 5 and alone.mean() > 0.75)


def _screen_edges(gaze: GazeBlock, axis: int) -> list[float]:
    if gaze.coordinates.endswith("fraction"):
        return [-0.5, 0.5] if gaze.origin == "centre" else [0, 1]
    side = gaze.screen[axis] if gaze.screen else 1
    return [-side / 2, side / 2 - 1, side / 2] if gaze.origin == "centre" else [0, side - 1, side]


def _commonest(keys: NDArray[np.integer], fewest: int) -> Iterator[int]:
    values, counts = np.unique(keys, return_counts=True)
    values, counts = values[counts >= fewest], counts[counts >= fewest]
    yield from values[np.argsort(-counts)[:MOST_CANDIDATES]]


def _stands_apart(
    at: NDArray[np.bool_], keys: NDArray[np.integer], places: NDArray[np.floating], leap: float
) -> bool:
    """Tell whether gaze leaps to and from the value, and has it far more often than any value beside it."""
    changes = np.flatnonzero(np.diff(at))
    steps = np.abs(places[changes + 1] - places[changes]).max(axis=1)
    if len(steps) and (steps > leap).mean() <= 0.5:
        return False
    beside = ~at & (np.abs(places - places[at.argmax()]) < NEAR).all(axis=1)
    return bool(at.sum() > 5 * np.unique(keys[beside], return_counts=True)[1].max(initial=0))


def _recurs(at: NDArray[np.bool_], keys: NDArray[np.integer], usual: bool, outside: bool) -> bool:
    """Tell whether the value repeats more than a real look would. The odder its place, the less it takes."""
    returns = np.count_nonzero(np.diff(at.astype(int), prepend=0) == 1) >= 3
    # Where gaze is held for each fixation, every position repeats. Elsewhere noise keeps it moving.
    others = keys[~at]
    frozen = at.sum() >= 5 and len(np.unique(others)) >= len(others) / 2
    if outside:
        return bool(usual or returns or frozen)
    return bool(usual or (returns and frozen))

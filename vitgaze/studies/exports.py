"""A tracker's export in common terms, and the reader for every export that is a table."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vitgaze.errors import InputError
from vitgaze.studies.presets import PRESETS
from vitgaze.studies.study_file import GazeBlock
from vitgaze.studies.tables import Dialect, Table

EYES = {"both": ("", "left_", "right_"), "left": ("left_",), "right": ("right_",)}
RECTANGLE = ["left", "top", "width", "height"]


@dataclass(frozen=True)
class Export:
    """One file, in the tracker's own units.

    Samples come in pieces, indexed by line: time, x and y, and where the file has them participant, clip,
    duration and RECTANGLE. Messages have time and text, and participant where the file has it.
    """

    samples: Iterator[pd.DataFrame]
    messages: Callable[[], pd.DataFrame]


def mean_of_eyes(eyes: NDArray[np.float64], missing_values: list[float]) -> NDArray[np.float64]:
    """(rows, eyes, xy) to (rows, xy), over the eyes that were tracked."""
    coded = np.isin(eyes, missing_values)
    # One coordinate of 0 is a real place, so 0 is a code only in both.
    lost = (np.isnan(eyes) | coded & (eyes != 0)).any(axis=2) | coded.all(axis=2)
    with np.errstate(invalid="ignore"):
        return np.where(lost[..., None], 0, eyes).sum(axis=1) / (~lost).sum(axis=1, keepdims=True)


def read_table_export(path: Path, gaze: GazeBlock, dialect: Dialect) -> Export:
    columns = gaze.columns
    # The time column and one eye's pair mark the header. A format with two eyes may hold either.
    pairs = [(getattr(columns, f"{eye}x"), getattr(columns, f"{eye}y")) for eye in EYES["both"]]
    pairs = [pair for pair in pairs if all(pair)]
    table = Table(path, [columns.time or "time", *(pairs[0] if len(pairs) == 1 else ())], dialect)
    return Export(table_samples(table, gaze), lambda: _messages(table, gaze))


def table_samples(table: Table, gaze: GazeBlock) -> Iterator[pd.DataFrame]:
    columns = _present(table, gaze)
    eyes = [eye for eye in EYES[gaze.eye] if f"{eye}x" in columns or f"{eye}y" in columns]
    if not eyes or any(f"{eye}{axis}" not in columns for eye in eyes for axis in "xy"):
        wanted = [name for role, name in gaze.columns if name and role.endswith(("x", "y"))]
        raise InputError(
            f"{table.path} has no x and y columns for eye: {gaze.eye} (looked for {', '.join(wanted)}). "
            f"Its columns are: {', '.join(table.header)}"
        )
    coordinates = [f"{eye}{axis}" for eye in eyes for axis in "xy"]
    numbers = _pick(columns, "time", "duration", *coordinates)
    if (
        not gaze.placement
        and gaze.columns.placement
        and all(name in table for name in gaze.columns.placement)
    ):
        numbers |= dict(zip(RECTANGLE, gaze.columns.placement, strict=True))
    text = _pick(columns, "participant", "clip", "valid", *(f"{eye}valid" for eye in eyes))
    if not gaze.sample_rows and gaze.columns.message and gaze.columns.message[0] in table:
        text["message"] = gaze.columns.message[0]
    for rows in table.pieces(text, numbers, gaze.sample_rows):
        blank = rows[coordinates].isna().all(axis=1)
        # An event between samples is not a missing sample.
        rows = rows[~(blank & (rows["time"].isna() | (rows.get("message", "") != "")))]
        table.refuse(rows["time"].isna(), "there is gaze but no time.")
        points = rows[coordinates].to_numpy(copy=True).reshape(len(rows), len(eyes), 2)
        for index, eye in enumerate(eyes):
            for flag in {"valid", f"{eye}valid"}.intersection(rows):
                points[~_is_valid(rows[flag], gaze.valid_values), index] = np.nan
        x, y = mean_of_eyes(points, gaze.missing_values).T
        if "duration" in rows:
            table.refuse(
                ~(rows["duration"] >= 0) & ~np.isnan(x), "the fixation has no duration, or a negative one."
            )
            rows = rows.fillna({"duration": 0})
        yield rows.filter(["participant", "clip", "time", "duration", *RECTANGLE]).assign(x=x, y=y)


def _present(table: Table, gaze: GazeBlock) -> dict[str, str]:
    """The columns to read. A preset's may be absent where the data can do without; the user's may not."""
    usual = PRESETS[gaze.format].get("columns", {})
    named = {role: name for role, name in gaze.columns if isinstance(name, str)}

    def needed(role: str) -> bool:
        if role.endswith("valid"):
            return named.get(role.replace("valid", "x"), "") in table
        return role == "time" or (role == "duration" and gaze.format != "table")

    return {r: name for r, name in named.items() if name in table or name != usual.get(r) or needed(r)}


def _pick(columns: Mapping[str, str], *roles: str) -> dict[str, str]:
    return {role: columns[role] for role in roles if role in columns}


def _is_valid(flags: pd.Series, valid_values: list[str]) -> NDArray[np.bool_]:
    valid = {value.casefold() for value in valid_values}
    # A spreadsheet may write the flag 1 as 1.0 or 1,00.
    accepted = [flag for flag in flags.unique() if re.sub(r"[.,]0+$", "", flag.casefold()) in valid]
    return flags.isin(accepted).to_numpy()


def _messages(table: Table, gaze: GazeBlock) -> pd.DataFrame:
    if not gaze.columns.message:
        raise InputError(f"Name the column of {table.path} that holds messages, in gaze > columns > message.")
    columns = _present(table, gaze)
    parts = {f"part{number}": name for number, name in enumerate(gaze.columns.message)}
    pieces = table.pieces(parts | _pick(columns, "participant"), _pick(columns, "time"), gaze.message_rows)
    rows = pd.concat(piece[piece["part0"] != ""] for piece in pieces)
    table.refuse(rows["time"].isna(), "there is a message but no time.")
    text = [" ".join(cells).strip().removeprefix("# Message: ") for cells in rows[list(parts)].to_numpy()]
    return rows.filter(["participant", "time"]).assign(text=text)

"""BIDS eye tracking: a headerless physio table, its JSON sidecar, and the run's events."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from vitgaze.errors import InputError
from vitgaze.studies.clock import PER_SECOND
from vitgaze.studies.exports import Export, table_samples
from vitgaze.studies.study_file import GazeBlock
from vitgaze.studies.tables import Dialect, Table, open_text


def read_bids(path: Path, gaze: GazeBlock, dialect: Dialect) -> Export:
    return Export(_samples(path, gaze, dialect), lambda: _events(path, gaze, dialect))


def _samples(path: Path, gaze: GazeBlock, dialect: Dialect) -> Iterator[pd.DataFrame]:
    sidecar = path.with_name(path.name.partition(".")[0] + ".json")
    with open_text(sidecar, dialect.encoding) as file:
        text = file.read()
    try:
        about = json.loads(text)
        header, start = list(map(str, about["Columns"])), float(about["StartTime"])
        per_second = PER_SECOND[about[gaze.columns.time]["Units"]]
        unit = str(about.get(gaze.columns.x, {}).get("Units", "pixel"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{sidecar} must be JSON with Columns, StartTime and the Units (s, ms or us) of "
            f"{gaze.columns.time}: {error!r}"
        ) from None
    if gaze.coordinates.endswith("pixels") and not unit.lower().startswith(("pixel", "px")):
        raise InputError(f"{sidecar} gives gaze in {unit!r}, but the study file expects {gaze.coordinates}.")
    first = None
    for rows in table_samples(Table(path, (), Dialect(dialect.encoding, "."), header), gaze):
        if len(rows):
            first = rows["time"].iloc[0] if first is None else first
            yield rows.assign(time=(rows["time"] - first) / per_second + start)


def _events(path: Path, gaze: GazeBlock, dialect: Dialect) -> pd.DataFrame:
    events = path.with_name(re.sub(r"(_recording-[^_]+)?_physio\..*", "_events.tsv", path.name))
    table = Table(events, ["onset"], Dialect(dialect.encoding, "."))
    rows = table.read({"text": gaze.columns.message[0]}, {"time": "onset"})
    return rows[rows["time"].notna() & ~rows["text"].isin(["", "n/a"])]

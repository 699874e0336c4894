"""Each participant, on each clip and overall: how much gaze there is, and how typical it is."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from vitgaze.results.schema import DTYPES, Kind, Table, of_kind, typed
from vitgaze.results.tables import FORMULA
from vitgaze.scoring.analyses.groups.pairs import participant_columns
from vitgaze.scoring.human_space import ClipDistances, HumanSpace
from vitgaze.scoring.job import Analysis, Inputs, Output
from vitgaze.scoring.sampling import scored_gaze


class People(Analysis):
    tables = (Table.PEOPLE, Table.PEOPLE_BY_CLIP)

    def run(self, inputs: Inputs) -> Output:
        space, output = self.job.space, Output()
        by_clip = typed(
            pd.DataFrame([row for clip in space.everyone.clips for row in _recordings(space, clip)])
        )
        totals = pd.DataFrame({"clips": by_clip.groupby("name").size(), "valid_share": valid_share(by_clip)})
        totals["left_out_distance"] = space.left_out
        people = of_kind(inputs.compared, Kind.HUMAN)
        people = people[["name", "group", "mds_distance", "unit", "relative_distance"]].join(
            totals, on="name"
        )
        if "mds_distance_deg" in inputs.scores:
            for column in ("mds_distance", "left_out_distance"):
                people[f"{column}_deg"] = people[column] / space.clips[0].pixels_per_degree
        further = participant_columns(space).rename(columns=lambda name: _free_name(name, people.columns))
        output.add(Table.PEOPLE, people.join(further, on="name"))
        output.add(Table.PEOPLE_BY_CLIP, by_clip)
        return output


def valid_share(recordings: pd.DataFrame) -> pd.Series:
    """Give each person's share of samples with gaze, over these rows of `people_by_clip`."""
    valid = recordings["valid_share"] * recordings["samples"]
    return valid.groupby(recordings["name"]).sum() / recordings.groupby("name")["samples"].sum()


def _free_name(name: str, taken: pd.Index) -> str:
    """Prefix a user's column if its name has a meaning in the results, or a spreadsheet would run it."""
    reserved = name in taken or name in DTYPES or re.match(FORMULA, name)
    return f"participant_{name}" if reserved else name


def _recordings(space: HumanSpace, measured: ClipDistances) -> Iterator[dict]:
    """Yield each viewer's valid share of a clip, and their median distance from its other viewers."""
    clip = measured.clip
    gaze, _ = scored_gaze(clip, space.settings)
    others = np.where(np.eye(len(gaze), dtype=bool), np.nan, measured.between_people)
    shares, distances = np.isfinite(gaze).all(axis=2).mean(axis=1), pd.DataFrame(others).median(axis=1)
    for name, share, distance in zip(clip.participants, shares, distances, strict=True):
        in_degrees = {"distance_deg": distance / clip.pixels_per_degree} if clip.pixels_per_degree else {}
        yield {
            "clip": clip.name,
            "name": name,
            "group": space.study.groups[name],
            "samples": gaze.shape[1],
            "valid_share": share,
            "distance_px": distance,
            "distance_clip_medians": distance / measured.median,
            **in_degrees,
        }

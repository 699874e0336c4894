"""A few pictures with their maps and gaze, kept so that a report needs no weights and no video."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vitgaze.analysis.comparisons import scored_heads
from vitgaze.results.tables import VIEWER, typed
from vitgaze.scoring.findings import Findings
from vitgaze.scoring.space import HumanSpace
from vitgaze.studies.study import Clip
from vitgaze.viewers.audience import Audience

KEPT_SIDE = 720  # larger pictures are shrunk for keeping; coordinates stay in the original's pixels


class Gallery:
    """Keeps the gaze of every cohort's members, and the maps of clusters, GBVS and the best heads."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.count = findings, 0
        self.members = findings.members()[VIEWER].drop_duplicates()
        best = [scored_heads(findings.overall).sort_values("mds_distance").drop_duplicates("name")]
        if (clustered := findings.tables.get("cluster_heads")) is not None:
            best.append(clustered.sort_values("mds_distance").drop_duplicates("cohort"))
        self.best = pd.concat([heads[VIEWER] for heads in best])

    def add(
        self,
        image: NDArray[np.uint8],
        audience: Audience,
        gaze: NDArray[np.float32],
        maps: Sequence[NDArray | None],
        source: str,
        title: str,
        people: pd.DataFrame | None = None,
        **details: Any,
    ) -> None:
        self.count += 1
        picture, (height, width) = f"picture{self.count}", image.shape[:2]
        scale = min(1, KEPT_SIDE / max(height, width))
        size = math.ceil(scale * width), math.ceil(scale * height)
        self.findings.arrays[picture] = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        described = {"picture": picture, "source": source, "title": title, "width": width, "height": height}
        self.findings.add("pictures", pd.DataFrame([described | details]))

        rows = audience.labels.assign(x=gaze[:, 0], y=gaze[:, 1], map=None)
        mapped = (rows["kind"] != "vit") | _among(rows, self.best)
        for row in rows.index[mapped]:
            if (own := maps[row]) is not None:
                rows.loc[row, "map"] = key = f"{picture}_map{row}"
                self.findings.arrays[key] = own.copy()  # a view would keep every head's map alive
        rows = pd.concat([people, typed(rows[mapped | _among(rows, self.members)])], ignore_index=True)
        self.findings.add(
            "picture_viewers",
            rows.assign(picture=picture).reindex(columns=["picture", *VIEWER, "group", "x", "y", "map"]),
        )


def _among(rows: pd.DataFrame, viewers: pd.DataFrame) -> pd.Series:
    return rows[VIEWER].merge(viewers.drop_duplicates(), how="left", indicator=True)["_merge"] == "both"


def sample_frames(gallery: Gallery, audience: Audience, space: HumanSpace, count: int) -> None:
    """Add about `count` evenly spaced scored frames, with where each person looked midway through them."""
    for clip, frames in _spread(space, count):
        needed = sorted({*frames, *(frame - 1 for frame in frames if frame)})
        images = dict(zip(needed, clip.stimulus.frames(needed), strict=True))
        for frame in frames:
            sample = int(np.median(np.flatnonzero(clip.frame_on_screen == frame)))
            x, y = clip.gaze[:, sample].T
            groups = [space.study.groups[person] for person in clip.participants]
            people = typed(
                pd.DataFrame({"kind": "human", "name": clip.participants, "group": groups, "x": x, "y": y})
            )
            gaze, maps = audience.see(images[frame], images.get(frame - 1))
            title = f"{clip.name}, frame {frame}"
            details = {"clip": clip.name, "frame": frame, "subset": clip.genre}
            gallery.add(images[frame], audience, gaze, maps, "frame", title, people, **details)


def _spread(space: HumanSpace, count: int) -> Iterator[tuple[Clip, list[int]]]:
    """Each genre gets the same number of frames."""
    genres = dict.fromkeys(clip.genre for clip in space.clips)
    for genre in genres if count else ():
        clips = [clip for clip in space.clips if clip.genre == genre]
        scored = [
            (clip, int(frame))
            for clip in clips
            for frame in np.unique(clip.frame_on_screen)
            if frame % space.frame_step == 0
        ]
        each = math.ceil(count / len(genres))
        chosen = dict.fromkeys(scored[len(scored) * (2 * i + 1) // (2 * each)] for i in range(each))
        for clip in clips:
            if frames := [frame for owner, frame in chosen if owner is clip]:
                yield clip, frames

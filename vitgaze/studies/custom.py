"""A lab's own study, read from its study file."""

from pathlib import Path
from typing import Any

import yaml

from vitgaze.studies.assembly import Showing, Source, outline
from vitgaze.studies.clock import Recording
from vitgaze.studies.tables import Dialect, Table, open_text
from vitgaze.studies.video import open_video


def read_custom(path: Path) -> Source:
    with open_text(path, "utf-8-sig") as file:
        spec = yaml.safe_load(file)
    folder = path.parent

    def read(key: str, text: list[str], numbers: list[str]) -> Any:
        table = Table(folder / spec[key], text + numbers, Dialect())
        numbers = numbers + ["duration"] * ("duration" in table)
        return table.read({name: name for name in text}, {name: name for name in numbers})

    showings = [Showing(c["name"], open_video(folder / c["video"]), c.get("genre")) for c in spec["clips"]]
    onsets = {clip["name"]: clip.get("onset", 0) for clip in spec["clips"]}
    groups = (
        dict(read("participants", ["participant", "group"], []).to_numpy()) if "participants" in spec else {}
    )
    targets = None
    if "targets" in spec:
        targets = read("targets", ["clip", "person", "target", "part"], ["frame", "x", "y"]).astype(
            {"frame": int}
        )
    gaze = read("gaze", ["participant", "clip"], ["time", "x", "y"])
    recordings = (
        Recording(
            participant,
            clip,
            rows["time"].to_numpy() - onsets[clip],
            rows[["x", "y"]].to_numpy(),
            rows["duration"].to_numpy() if "duration" in rows else None,
        )
        for (participant, clip), rows in gaze.groupby(["participant", "clip"], sort=False)
    )
    study = outline(
        spec["name"],
        spec.get("sample_rate", 50.0),
        groups,
        reference_group=spec.get("reference_group"),
        targets=targets,
    )
    return Source(study, showings, recordings)

"""Whole scoring jobs on large inputs, as a command and from Python: their time and their peak memory."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import torch

from benchmarks.commands import Cost, command, script
from benchmarks.studies import network, stills, study
from benchmarks.timing import Row
from vitgaze.models.backbone import Architecture

SMALL, SD = (224, 128), (720, 480)


def by_command(gaze: Path, models: Sequence[Path], frame_step: int, device: torch.device) -> Cost:
    listed = ",".join(f"'{model}'" for model in models)
    options = f"frame_step={frame_step}", f"device={device}", "logger=none"
    return command("score", "gaze=custom", f"gaze.path={gaze}", f"models=[{listed}]", *options)


def from_python(gaze: Path, models: Sequence[Path], frame_step: int, device: torch.device) -> Cost:
    options = f"frame_step={frame_step}, device='{device}', out='results'"
    return script(f"vitgaze.score({str(gaze)!r}, {list(map(str, models))}, {options})")


def rows(device: torch.device) -> Iterator[Row]:
    yield Row("`vitgaze --help`", "s", command("--help").seconds, at_most=1)
    yield Row("A mistyped override", "s", command("train", "detph=8", succeeds=False).seconds, at_most=3)

    one = [network(Architecture(4))]
    grid = product(("dino", "supervised"), (4, 8, 12), range(1, 7))
    many = [network(Architecture(depth), method, seed) for method, depth, seed in grid]
    for name, gaze, models, frame_step in [
        ("30 s of 720 × 480, 104 people", study(SD, 30, 104), one, 25),
        ("200 clips of 4 s, 30 people", study(SMALL, 4, 30, clips=200), one, 25),
        ("5,000 stills, 15 people", stills((160, 128), 5000, 15), one, 1),
        ("ViT-B/16", study(SMALL, 30, 104), [network(Architecture(12, 768, 12))], 25),
        ("36 networks", study(SMALL, 30, 104), many, 25),
        ("300 people in two groups, no model", study(SD, 30, 300, groups=True), [], 1),
        ("1,000 people in two groups, no model", study(SD, 30, 1000, groups=True), [], 1),
    ]:
        cost = by_command(gaze, models, frame_step, device)
        yield Row(f"`vitgaze score`: {name}", "s", cost.seconds, at_most=None if models else 20)
        yield Row("Its peak memory", "GB", cost.gigabytes, at_most=2 if device.type == "cpu" else None)
        yield Row("The same from Python", "s", from_python(gaze, models, frame_step, device).seconds)

    # 250 frames fill the buffers between decoder and network.
    shallow = [network(Architecture(2))]
    short, long = (by_command(study(SD, length, 104), shallow, 3, device).gigabytes for length in (30, 300))
    yield Row("Peak memory for 2,500 frames of 300 s", "GB", long, "250 of 30 s", short, at_most=1.2)

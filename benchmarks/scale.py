"""Whole commands on large inputs: their time, and the peak memory of all their processes together."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

import psutil
import torch

from benchmarks.studies import network, study
from benchmarks.timing import Row
from vitgaze.models.backbone import Architecture

SD, HD = (720, 480), (1920, 1080)


def run(*arguments: str, succeeds: bool = True) -> tuple[float, float]:
    """Seconds and GB for `vitgaze …`, with an empty cache."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        start, peak = time.perf_counter(), 0
        environment = os.environ | {"XDG_CACHE_HOME": folder, "WANDB_MODE": "offline"}
        command = [sys.executable, "-m", "vitgaze", *arguments]
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                # Until it starts its own program, a child shows its parent's command and memory.
                children = [one for one in process.children(recursive=True) if one.cmdline() != command]
                peak = max(peak, sum(one.memory_info().rss for one in [process, *children]))
            time.sleep(0.05)
        if (process.returncode == 0) != succeeds:
            log.seek(0)
            raise RuntimeError(log.read())
    return time.perf_counter() - start, peak / 1e9


def score(gaze: Path, models: Sequence[Path], frame_step: int, device: torch.device) -> tuple[float, float]:
    listed = ",".join(f"'{model}'" for model in models)
    options = f"frame_step={frame_step}", f"device={device}"
    return run("score", "gaze=custom", f"gaze.path={gaze}", f"models=[{listed}]", *options)


def rows(device: torch.device) -> Iterator[Row]:
    yield Row("`vitgaze --help`", "s", run("--help")[0], at_most=1)
    yield Row("A mistyped override", "s", run("train", "detph=8", succeeds=False)[0], at_most=3)

    one = [network(Architecture(4))]
    grid = product(("dino", "supervised"), (4, 8, 12), range(1, 7))
    for name, gaze, models in [
        ("30 s of 720 × 480, 104 people, ViT-S of depth 4", study(SD, 30, 104), one),
        ("ten times as long", study(SD, 300, 104), one),
        ("1920 × 1080", study(HD, 30, 104), one),
        ("500 people", study(SD, 30, 500), one),
        ("ViT-B/8, 224 × 128", study((224, 128), 30, 104), [network(Architecture(12, 768, 12, 8))]),
        (
            "36 networks, 224 × 128",
            study((224, 128), 30, 104),
            [network(Architecture(depth), method, seed) for method, depth, seed in grid],
        ),
    ]:
        seconds, peak = score(gaze, models, 25, device)
        yield Row(f"`vitgaze score`: {name}", "s", seconds)
        yield Row("Its peak memory", "GB", peak, at_most=2 if device.type == "cpu" else None)

    # The 30 frames of the short video above do not fill the buffers between decoder and network; 250 do.
    shallow = [network(Architecture(2))]
    short, long = (score(study(SD, seconds, 104), shallow, 3, device)[1] for seconds in (30, 300))
    yield Row("Peak memory for 2,500 frames of 300 s", "GB", long, "250 of 30 s", short, at_most=1.2)

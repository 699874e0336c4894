"""Running a finished sweep of 36 tiny networks again."""

import contextlib
import io
import tempfile
from collections.abc import Iterator
from itertools import product

import torch

from benchmarks.commands import command
from benchmarks.timing import Row
from vitgaze.commands.cli import main
from vitgaze.studies.cache import cache_folder

GRID = {"method": ["dino", "supervised"], "depth": [1, 2, 3], "seed": [1, 2, 3, 4, 5, 6]}
TINY = ["model=vit_ti", "image_size=32", "epochs=1", "max_pixels=13824", "logger=none", "trainer.workers=0"]


def rows(device: torch.device) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as out:
        # Trained in this process, which saves starting 36 others.
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            for values in product(*GRID.values()):
                own = [f"{name}={value}" for name, value in zip(GRID, values, strict=True)]
                assert main(["train", *TINY, *own, f"out={out}", "report=false"]) == 0
        lists = [f"{name}={','.join(map(str, values))}" for name, values in GRID.items()]
        for name in ("with its first report", "once more"):
            cost = command("train", "-m", *TINY, *lists, f"out={out}", cache=cache_folder().parent)
            yield Row(f"Rerunning a finished sweep of 36 runs, {name}", "s", cost.seconds, at_most=30)

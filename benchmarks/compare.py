"""`vitgaze compare` with one ViT-S, beside its forward passes alone. It downloads the weights and studies."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import torch

from benchmarks.commands import command
from benchmarks.pictures import picture
from benchmarks.timing import Row, now, per_second
from vitgaze.comparison.job import BENCHMARKS, FIXED
from vitgaze.scoring.human_space import fit_space
from vitgaze.scoring.information.moments import choose_moments
from vitgaze.scoring.sampling import scored_frames
from vitgaze.scoring.settings import Settings
from vitgaze.studies.cache import cache_folder
from vitgaze.studies.load import load_study
from vitgaze.studies.study import Clip
from vitgaze.viewers.frames import Frames
from vitgaze.viewers.registry import load_viewers

MODEL, BATCH = "dino_s16", 16


def computed_frames(name: str) -> dict[Clip, np.ndarray]:
    """List the frames that `compare` shows a model: the scored ones, and the information's moments."""
    space = fit_space(load_study(name), Settings(**FIXED))
    moments = choose_moments(space).frames
    return {
        clip: np.union1d(scored_frames(clip.stimulus, space.settings), moments[clip.name])
        for clip in space.clips
    }


def forward_seconds(frames: dict[Clip, np.ndarray], device: torch.device) -> float:
    """Time full batches at each size that the network sees, and scale them to the number of frames."""
    [heads] = load_viewers(MODEL, str(device), max_pixels=FIXED["max_pixels"])
    counts, seconds = Counter(), 0.0
    for clip, own in frames.items():
        counts[heads.input_size(clip.stimulus.size)] += len(own)
    heads.frame_scale = 1  # the pictures below have those sizes already
    for size, count in counts.items():
        batch = Frames([picture(*size, seed) for seed in range(BATCH)])
        seconds += count / per_second(lambda batch=batch: heads.attention(batch).cpu(), BATCH)
    return seconds


def decoding(frames: dict[Clip, np.ndarray]) -> Row:
    start = now()
    for clip, own in zip(load_study("hevc").clips, frames.values(), strict=True):
        sum(1 for _ in clip.stimulus.frames(own))
    middle = now()
    for clip in frames:
        with av.open(clip.stimulus.path) as container:
            container.streams.video[0].cctx.thread_type = "AUTO"
            sum(1 for _ in container.decode(video=0))
    return Row("Loading `hevc`, and its frames as RGB", "s", middle - start, "one PyAV pass", now() - middle)


def rows(device: torch.device) -> Iterator[Row]:
    frames = {name: computed_frames(name) for name in BENCHMARKS}
    yield decoding(frames["hevc"])
    forward = forward_seconds(frames["hevc"] | frames["osie"], device)
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results")
        words = "compare", f"models=[{MODEL}]", f"device={device}", f"+cache_folder={results}"
        cold, warm = (command(*words, cache=cache_folder().parent) for _ in range(2))
        for fit in results.rglob("fits-*"):
            fit.unlink()
        information = command(*words, cache=cache_folder().parent).seconds - warm.seconds
    alone = "its forward passes", forward
    yield Row("`vitgaze compare`, one ViT-S, nothing computed yet", "s", cold.seconds, *alone, at_most=1.4)
    yield Row("Its peak memory", "GB", cold.gigabytes, at_most=2 if device.type == "cpu" else None)
    yield Row("The same again", "s", warm.seconds, at_most=15)
    yield Row("Fitting the information gain", "s", information, *alone, at_most=0.1)

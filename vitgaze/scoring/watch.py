"""Showing a study's clips to viewers: each frame is decoded once, while the last ones are looked at."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
from tqdm import tqdm

from vitgaze.results.scanpaths import Scanpaths
from vitgaze.results.tables import typed
from vitgaze.studies.study import Clip, Stimulus
from vitgaze.viewers.viewer import Frames, Viewer

BATCH_PIXELS = 2**24  # 48 frames of 720 × 480; two batches are in memory at a time


def watch(
    clips: Sequence[Clip], viewers: Sequence[Viewer], frame_step: int = 1, progress: bool = True
) -> Scanpaths:
    """Where every viewer looks on frames 0, frame_step, 2 × frame_step, … of every clip."""
    labels = typed(pd.concat([viewer.labels for viewer in viewers], ignore_index=True))
    shown = {clip.name: range(0, len(clip.stimulus.frame_times), frame_step) for clip in clips}
    points = {name: np.empty((len(labels), len(indices), 2), np.float32) for name, indices in shown.items()}
    total = sum(map(len, shown.values()))
    with tqdm(total=total, desc="Watching", unit="frame", leave=False, disable=not progress) as bar:
        for clip in clips:
            done = 0
            for frames in _one_ahead(_batches(clip.stimulus, shown[clip.name], viewers)):
                gaze = np.concatenate([viewer.look(frames) for viewer in viewers], axis=1)
                points[clip.name][:, done : done + len(gaze)] = gaze.swapaxes(0, 1)
                done += len(gaze)
                bar.update(len(gaze))
    return Scanpaths(labels, points, frame_step)


def _batches(stimulus: Stimulus, shown: range, viewers: Sequence[Viewer]) -> Iterator[Frames]:
    needed = set(shown)
    if any(viewer.needs_previous for viewer in viewers):
        needed |= {index - 1 for index in shown[1:]}
    indices = sorted(needed)
    size = min(256, max(1, BATCH_PIXELS // (stimulus.size[0] * stimulus.size[1])))
    images: list[np.ndarray] = []
    previous: list[np.ndarray | None] = []
    last = None
    for index, image in zip(indices, stimulus.frames(indices), strict=True):
        if index in shown:
            images.append(image)
            previous.append(last if index - 1 in needed else None)
        last = image
        if len(images) == size or index == indices[-1]:
            frames = Frames(images, previous)
            for viewer in viewers:
                viewer.prepare(frames)
            yield frames
            images, previous = [], []


def _one_ahead(batches: Iterator[Frames]) -> Iterator[Frames]:
    with closing(batches), ThreadPoolExecutor(1) as pool:  # type: ignore[type-var]
        coming = pool.submit(next, batches, None)
        while (frames := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield frames

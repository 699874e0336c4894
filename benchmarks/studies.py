"""Generated studies and networks of any size."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from benchmarks.pictures import picture
from vitgaze.models.backbone import Architecture, Backbone
from vitgaze.models.snapshot import save_snapshot
from vitgaze.studies.cache import cached
from vitgaze.studies.stimuli.video import write_video
from vitgaze.studies.study_file.reader import write_study

FRAME_RATE, SAMPLE_RATE = 25, 50


def scene(samples: int, rng: np.random.Generator) -> NDArray:
    """(samples, xy): the place that draws the eye, which moves every 1.2 s."""
    return rng.uniform(100, 400, (samples // 60 + 1, 2)).repeat(60, axis=0)[:samples]


def scanpaths(count: int, spread: float, scene: NDArray, rng: np.random.Generator) -> NDArray:
    """Fixations of 300 ms, scattered about what the scene offers."""
    offsets = rng.normal(size=(count, len(scene) // 15 + 1, 2)).repeat(15, axis=1)[:, : len(scene)]
    offsets += rng.normal(0, 0.5, (count, 1, 2))
    return scene + offsets * spread * rng.lognormal(0, 0.4, (count, 1, 1))


def study(size: tuple[int, int], seconds: int, people: int, clips: int = 1, groups: bool = False) -> Path:
    """The study.yaml of clips in which the camera sways over a picture."""

    def write(folder: Path) -> None:
        folder.mkdir()
        width, height = size
        for clip in range(clips):
            view = cv2.GaussianBlur(picture(width + 200, height, clip), (0, 0), 1.5)  # grain swells the file
            shifts = 100 + (100 * np.sin(np.arange(seconds * FRAME_RATE) / 30)).astype(int)
            frames = (view[:, x : x + width].copy() for x in shifts)
            write_video(folder / f"clip{clip}.mp4", frames, FRAME_RATE)
        tables = {"gaze": _gaze(clips, people, seconds, height)}
        if groups:
            ages = np.random.default_rng(0).integers(18, 60, people)
            tables["participants"] = pd.DataFrame(
                {"participant": range(people), "group": np.resize(["A", "B"], people), "age": ages}
            )
        write_study(folder, tables, name="generated", clips=[{"video": f"clip{n}.mp4"} for n in range(clips)])

    name = "benchmark-study-2-{}x{}-{}-{}-{}-{}".format(*size, seconds, people, clips, groups)
    return cached(name, write) / "study.yaml"


def stills(size: tuple[int, int], count: int, people: int) -> Path:
    """The study.yaml of pictures that are each seen for two seconds."""

    def write(folder: Path) -> None:
        folder.mkdir()
        for clip in range(count):
            cv2.imwrite(str(folder / f"clip{clip}.jpg"), picture(*size, clip))
        images = [{"image": f"clip{clip}.jpg"} for clip in range(count)]
        gaze = _gaze(count, people, 2, size[1])
        write_study(folder, {"gaze": gaze}, name="generated", duration=2, clips=images)

    return cached("benchmark-stills-1-{}x{}-{}-{}".format(*size, count, people), write) / "study.yaml"


def _gaze(clips: int, people: int, seconds: int, height: int) -> pd.DataFrame:
    samples, rng = seconds * SAMPLE_RATE, np.random.default_rng(0)
    points = np.array([scanpaths(people, 40, scene(samples, rng), rng) for _ in range(clips)]) * height / 480
    points += rng.normal(0, 1, points.shape)  # the tracker's noise
    gaze = pd.DataFrame(points.reshape(-1, 2), columns=["x", "y"]).round(1)
    clip, person, sample = np.unravel_index(gaze.index, points.shape[:3])
    names = pd.Categorical.from_codes(clip, [f"clip{number}" for number in range(clips)])
    return gaze.assign(participant=person, clip=names, time=sample / SAMPLE_RATE)


def network(architecture: Architecture, method: str = "dino", seed: int = 1) -> Path:
    """A snapshot with random weights, labelled as a run's is."""
    variant = f"{method}-p{architecture.patch_size}-w{architecture.width}-d{architecture.depth}"
    labels = {"name": f"{variant}-s{seed}", "method": method, "variant": variant, "seed": seed, "epoch": 1}

    def write(path: Path) -> None:
        torch.manual_seed(int.from_bytes(labels["name"].encode()) % 999_983)
        save_snapshot(Backbone(architecture), labels, path)

    return cached(f"benchmark-network-1-{labels['name']}.safetensors", write)

"""The settings of a scoring job. The commands take their defaults and their help from here."""

from dataclasses import field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from vitgaze.checked import checked
from vitgaze.viewers.input_size import DEFAULT_MAX_PIXELS

ViewingRule = Literal["tracked", "paper"]
TRAINING_SETTINGS = ("frame_step", "frames_per_second", "max_pixels")  # those that `train` takes too


@checked
class Settings:
    """Settings that affect scores. Results are pooled only where these agree."""

    frame_step: PositiveInt = 1
    """score frames 0, N, 2N, …"""
    frames_per_second: Annotated[PositiveFloat, Field(le=1000)] | None = None
    """or score the frames on screen at this rate, whatever each video's own is"""
    max_pixels: PositiveInt = DEFAULT_MAX_PIXELS
    """larger frames are shrunk to about this area (720 × 480)"""
    precision: Literal["float32", "bfloat16", "float16"] = "float32"
    """bfloat16, or float16 on a GPU, is faster and moves a few peaks"""

    def __post_init__(self) -> None:
        if self.frames_per_second and self.frame_step != 1:
            raise ValueError("Give either frame_step or frames_per_second, not both.")


@checked
class Clustering:
    """Settings of the head clusters."""

    layers: Literal["best", "all"] | dict[PositiveInt, list[PositiveInt]] = "best"
    """the two adjacent layers nearest to people at each depth; or all; or {8: [7, 8], 12: [9, 10]}"""
    only: dict[Literal["name", "model", "method", "variant", "seed"], list[int | str]] | None = None
    """cluster only some networks, as in {method: [dino], seed: [1, 2]}"""
    across_methods: bool = False
    """true clusters all networks of one patch size together"""
    k_max: Annotated[int, Field(ge=3)] = 10
    """the vote is on 2 to k_max clusters"""
    k: Annotated[int, Field(ge=2)] | None = None
    """a number of clusters that overrules the vote"""

    def __post_init__(self) -> None:
        if isinstance(self.layers, dict):
            for depth, layers in self.layers.items():
                if max(layers, default=0) > depth:
                    raise ValueError(f"Cannot cluster layer {max(layers)} of networks of depth {depth}.")


@checked
class Options:
    """Settings that choose the controls and analyses, and leave every score as it is."""

    device: str = "auto"
    """cuda where there is one, else cpu"""
    cache: bool = True
    """reuse what earlier jobs computed"""
    cache_folder: str | Path | None = None
    """keep that in this folder, instead of ~/.cache/vitgaze"""
    cache_gigabytes: PositiveFloat = 5
    """past this, what was used longest ago is deleted"""
    information: bool = True
    """give the information gain of every model that has maps"""
    untrained: bool = True
    """also score a network of each shape with random weights"""
    bootstrap: NonNegativeInt = 200
    """resamples behind each interval of MDS distance; 0 gives none"""
    map_metrics: bool = False
    """also give NSS, AUC, shuffled AUC, CC, SIM and KL"""
    clusters: Clustering = field(default_factory=Clustering)
    viewing: ViewingRule = "tracked"
    """leaves lost gaze out of viewing and switching; paper counts it as not looking"""
    covariates: list[str] = field(default_factory=list)
    """columns of the participants table to adjust the comparisons of people for, as in [age, sex]"""
    gaze_samples: bool = False
    """also write everyone's gaze and the best heads' on one clock, as gaze_samples.csv"""
    popout_arrays: NonNegativeInt = 20
    """search arrays of each feature; 0 skips pop-out"""
    sample_frames: NonNegativeInt = 4
    """frames copied into the results, and as many per switching scene; 0 keeps the stimuli out"""
    images: str | Path | None = None
    """an image, or a folder of images, to keep the clusters' maps of"""
    stills: str | Path | None = None
    """a folder of images with keypoints in targets.csv, such as animal faces"""


def parse_settings(values: dict[str, Any]) -> tuple[Settings, Options]:
    """Check a job's keyword arguments, and sort them into those that affect scores and the rest."""
    names = [one.name for one in fields(Settings)]
    settings = Settings(**{name: value for name, value in values.items() if name in names})
    rest = {name: value for name, value in values.items() if name not in names}
    rest["clusters"] = Clustering(**rest.get("clusters") or {})
    return settings, Options(**rest)

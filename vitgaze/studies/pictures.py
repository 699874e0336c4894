"""Image files as a stimulus: one still picture, or a folder of frames."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from vitgaze.errors import InputError
from vitgaze.studies.limits import MAX_FRAMES, MAX_PIXELS, MAX_SECONDS

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")


@dataclass(frozen=True, eq=False)
class Pictures:
    """Images of one size, shown one after another."""

    paths: tuple[Path, ...]
    size: tuple[int, int]
    frame_times: NDArray[np.float64]
    duration: float
    fingerprint: str

    def frames(self, indices: Sequence[int]) -> Iterator[NDArray[np.uint8]]:
        for index in indices:
            with _upright(self.paths[index]) as image:
                if image.mode.startswith("I;16"):  # Pillow would clip these at 255, not scale them
                    image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
                frame = np.array(image.convert("RGB"))
            yield frame


def open_pictures(paths: Sequence[Path], frame_rate: float) -> Pictures:
    """Check that the images decode and share a size. Each is shown for 1 / frame_rate seconds."""
    if len(paths) > MAX_FRAMES or len(paths) / frame_rate > MAX_SECONDS:
        raise InputError(
            f"The clip that starts with {paths[0]} is too long: a clip may have {MAX_FRAMES:,} frames "
            f"and {MAX_SECONDS // 3600} hours."
        )
    digest, sizes = hashlib.sha256(), []
    for path in paths:
        with _upright(path) as image:
            sizes.append(image.size)
        if sizes[-1] != sizes[0]:
            raise InputError(f"{path} has size {sizes[-1]}, but {paths[0].name} has {sizes[0]}.")
        digest.update(path.read_bytes())
    times = np.arange(len(paths)) / frame_rate
    resolved = tuple(path.resolve() for path in paths)
    return Pictures(resolved, sizes[0], times, len(paths) / frame_rate, digest.hexdigest())


def frame_files(folder: Path) -> list[Path]:
    """The images in a folder, in counting order: frame2 comes before frame10."""
    paths = [
        path
        for path in folder.glob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    ]
    if not paths:
        raise InputError(f"{folder} is not a folder of images ({', '.join(IMAGE_SUFFIXES)}).")
    return sorted(
        paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.lower())
    )


def before_gaps(paths: Sequence[Path]) -> list[Path]:
    """The frames after which a number is skipped, if most are numbered one by one."""
    numbers = [int(["0", *re.findall(r"\d+", path.stem)][-1]) for path in paths]
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    gaps = [path for path, step in zip(paths, steps, strict=False) if step > 1]
    return gaps if steps.count(1) > len(gaps) else []


@contextmanager
def _upright(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(f"{path} is too large: a frame may have {MAX_PIXELS:,} pixels.")
            ImageOps.exif_transpose(image, in_place=True)
            yield image
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"The image {path} cannot be read: {error}") from None

"""Generated pictures, so that no benchmark needs a download."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from vitgaze.studies.cache import cached


def picture(width: int, height: int, seed: int) -> NDArray[np.uint8]:
    """Noise at all scales. At 500 × 375 its JPEG is about as large as ImageNet's average, 110 kB."""
    rng = np.random.default_rng(seed)
    total = 128 + rng.normal(0, 12, (height, width, 1)).astype(np.float32)
    for cells in (3, 9, 27, 81):
        coarse = rng.normal(0, 24, (cells, cells, 3)).astype(np.float32)
        total = total + cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return total.clip(0, 255).astype(np.uint8)


def jpeg_folder() -> Path:
    """256 JPEGs of 500 × 375 in four class folders."""

    def write(root: Path) -> None:
        for seed in range(256):
            file = root / str(seed % 4) / f"{seed}.jpg"
            file.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(file), picture(500, 375, seed), [cv2.IMWRITE_JPEG_QUALITY, 94])

    return cached("benchmark-images-1", write)

"""Frames as viewers get them, and the one way in which they are read from a stimulus."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vitgaze.studies.stimuli.images import frame_files, open_pictures
from vitgaze.studies.stimuli.transparency import NEUTRAL_BACKGROUND
from vitgaze.studies.study import Stimulus

Image = NDArray[np.uint8]  # (height, width, RGB)

BATCH_PIXELS = 2**24  # 48 frames of 720 × 480


class FrameId(NamedTuple):
    clip: str
    frame: int  # from 0
    time: float  # when it appears, in seconds of the clip


@dataclass(eq=False)
class Frames:
    """A few frames of one size, decoded once for all viewers. They may come from several clips."""

    images: Sequence[Image]
    # For each image, the frames just before it in its clip, oldest first. A clip's first frames have fewer.
    earlier: Sequence[Sequence[Image]] = ()
    ids: Sequence[FrameId] = ()  # empty for images that belong to no clip
    _resized: dict[tuple[int, tuple[int, int]], tuple[Image, Image]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.earlier = self.earlier or [()] * len(self.images)

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.images[0].shape[:2]
        return width, height

    def select(self, positions: Sequence[int]) -> "Frames":
        """Take some of the frames. What has been resized stays shared."""
        ids = [self.ids[position] for position in positions] if self.ids else ()
        images = [self.images[position] for position in positions]
        earlier = [self.earlier[position] for position in positions]
        return replace(self, images=images, earlier=earlier, ids=ids)

    def with_earlier(self, count: int) -> "Frames":
        """Keep only the last `count` earlier frames of each image."""
        return replace(self, earlier=[own[max(0, len(own) - count) :] for own in self.earlier])

    def resized(self, size: tuple[int, int]) -> NDArray[np.uint8]:
        """Give the images as (frames, height, width, RGB) at this width and height."""
        return np.stack([self.resize(image, size) for image in self.images])

    def resize(self, image: Image, size: tuple[int, int]) -> Image:
        """Resize one of the images or earlier frames, once for all viewers.

        It is always OpenCV's area filter, as in the paper: other filters move up to a fifth of the peaks.
        """
        key = id(image), size
        if key not in self._resized:
            # The original is kept too, so that no other image can take its id.
            self._resized[key] = image, cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        return self._resized[key][1]


def open_images(path: str | Path) -> dict[str, Stimulus]:
    """Open an image, or each image of a folder, that belongs to no study and is only looked at."""
    path = Path(path).expanduser()
    files = frame_files(path) if path.is_dir() else [path]
    return {file.name: open_pictures([file], 1.0, NEUTRAL_BACKGROUND) for file in files}


def read_frames(
    clip: str, stimulus: Stimulus, wanted: Iterable[int], earlier: int = 0, decode: bool = True
) -> Iterator[Frames]:
    """Yield the wanted frames one by one, in order, each with up to `earlier` frames before it.

    Args:
        decode: whether the pictures matter. If not, they are black.
    """
    chosen = {int(frame) for frame in wanted}
    needed = sorted({before for frame in chosen for before in range(max(0, frame - earlier), frame + 1)})
    if not needed:
        return
    if decode:
        images: Iterable[Image] = stimulus.frames(needed)
    else:
        images = [np.broadcast_to(np.uint8(0), (*stimulus.size[::-1], 3))] * len(needed)
    recent: deque[Image] = deque(maxlen=earlier)
    for frame, image in zip(needed, images, strict=True):
        if frame in chosen:
            yield Frames([image], [list(recent)], [FrameId(clip, frame, float(stimulus.frame_times[frame]))])
        recent.append(image)


def batches(frames: Iterable[Frames], most: int) -> Iterator[Frames]:
    """Join consecutive single frames of one size, up to `most` of them and about `BATCH_PIXELS`."""
    batch: list[Frames] = []
    held: set[int] = set()  # the images in memory, earlier frames included
    for frame in frames:
        if batch and frame.size != batch[0].size:
            yield _joined(batch)
            batch, held = [], set()
        batch.append(frame)
        held.update(map(id, [*frame.images, *frame.earlier[0]]))
        width, height = frame.size
        if len(batch) >= most or (len(held) + 1) * width * height > BATCH_PIXELS:
            yield _joined(batch)
            batch, held = [], set()
    if batch:
        yield _joined(batch)


def _joined(batch: Sequence[Frames]) -> Frames:
    return Frames(
        [frame.images[0] for frame in batch],
        [frame.earlier[0] for frame in batch],
        [frame.ids[0] for frame in batch],
    )

"""A video file as a stimulus. Its frames and their times come from the same decoder."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from vitgaze.errors import InputError
from vitgaze.studies.cache import cached_json
from vitgaze.studies.stimuli.decoder import decode, open_stream
from vitgaze.studies.stimuli.display import read_display, to_pixels
from vitgaze.studies.stimuli.survey import Survey, survey_video
from vitgaze.studies.stimuli.transparency import Colour, background_colour, fingerprint_on, flatten

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".flv", ".ogv"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts"),
)
CACHE_FOLDER = f"videos-2-pyav{av.__version__}"  # raise the number whenever a survey could come out otherwise


@dataclass(frozen=True, eq=False)
class Video:
    """A video as it was displayed: upright, with square pixels, and starting at time 0. Holds no reader."""

    path: Path
    size: tuple[int, int]
    frame_times: NDArray[np.float64]
    duration: float
    fingerprint: str
    background: Colour | None = None  # None if the video is opaque

    def frames(self, indices: Sequence[int]) -> Iterator[NDArray[np.uint8]]:
        wanted = [int(index) for index in indices]
        if not wanted:
            return
        if wanted != sorted(set(wanted)) or wanted[0] < 0 or wanted[-1] >= len(self.frame_times):
            raise IndexError(f"frame indices must rise and lie between 0 and {len(self.frame_times) - 1}")
        chosen, converter = set(wanted), VideoReformatter()
        with open_stream(self.path) as (container, stream):
            for index, frame in enumerate(decode(container, stream)):
                if index == 0:
                    display = read_display(stream, frame, self.path)
                if frame.is_corrupt or display.size != self.size:
                    break
                if index in chosen:
                    pixels = to_pixels(frame, converter, alpha=self.background is not None)
                    yield display.show(flatten(pixels, self.background) if self.background else pixels)
                if index == wanted[-1]:
                    return
        raise InputError(f"{self.path} has changed since it was opened. Run the command again.")


def open_video(path: Path, background: str | None = None) -> Video:
    """Check that every frame of a video decodes, and time the frames. The result is cached by content.

    Args:
        background: the colour behind the video. A transparent video is refused without it.
    """
    if not path.is_file():
        raise InputError(f"The video {path} does not exist.")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    survey = Survey(*cached_json(f"{CACHE_FOLDER}/{digest}.json", lambda: survey_video(path)))
    colour = background_colour(background, path) if survey.transparent else None
    size, (*starts, end) = (survey.width, survey.height), survey.times
    return Video(path.resolve(), size, np.array(starts), end, fingerprint_on(colour, digest), colour)


def open_known_video(path: Path, sha256: str) -> Video:
    """Open a video from its header, without decoding it.

    Only for a file that its checksum identifies as whole, opaque and upright, with evenly spaced frames.
    """
    with open_stream(path) as (_, stream):
        size, rate = (stream.cctx.width, stream.cctx.height), stream.average_rate
        assert rate is not None
        times = np.arange(stream.frames + 1) * rate.denominator / rate.numerator
    return Video(path.resolve(), size, times[:-1], float(times[-1]), sha256)


def write_video(path: Path, frames: Iterable[NDArray[np.uint8]], frame_rate: float) -> None:
    """Encode RGB frames of one even size as H.264."""
    with av.open(path.resolve(), "w") as container:
        stream = container.add_stream("libx264", Fraction(frame_rate).limit_denominator(1001), {"crf": "15"})
        for index, frame in enumerate(frames):
            if index == 0:
                stream.cctx.height, stream.cctx.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())

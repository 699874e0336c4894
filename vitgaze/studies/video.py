"""A video file as a stimulus: PyAV measures it once, and decord supplies its frames."""

import hashlib
import json
import shlex
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from vitgaze.errors import InputError
from vitgaze.studies.cache import cached
from vitgaze.studies.limits import MAX_FRAMES, MAX_PIXELS, MAX_SECONDS

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv")
SLACK = 0.25  # seconds by which a whole file may fall short of the duration in its header
PATIENCE = 120.0  # seconds that the decoder may take for each thousand frames up to the one awaited
BUFFER_BYTES = 192 * 2**20  # of decoded frames waiting for their consumer


@dataclass(frozen=True, eq=False)
class Video:
    """A video as it was displayed: upright, with square pixels, and starting at time 0. Holds no reader."""

    path: Path
    size: tuple[int, int]
    frame_times: NDArray[np.float64]
    duration: float
    fingerprint: str

    def frames(self, indices: Sequence[int]) -> Iterator[NDArray[np.uint8]]:
        wanted = [int(index) for index in indices]
        if not wanted:
            return
        if wanted != sorted(set(wanted)) or wanted[0] < 0 or wanted[-1] >= len(self.frame_times):
            raise IndexError(f"frame indices must rise and lie between 0 and {len(self.frame_times) - 1}")
        # Run by path, so that the process imports decord and nothing of this package.
        command = [sys.executable, "-P", str(Path(__file__).with_name("decoder.py"))]
        with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as log:
            request.write(
                json.dumps({"path": str(self.path), "wanted": wanted, "buffer_bytes": BUFFER_BYTES}).encode()
            )
            request.seek(0)
            with subprocess.Popen(
                command, stdin=request, stdout=subprocess.PIPE, stderr=log, pipesize=2**20
            ) as decoder:
                try:
                    for index in wanted:
                        yield self._receive(decoder, index, log)
                finally:
                    decoder.kill()

    def _receive(self, decoder: subprocess.Popen[Any], index: int, log: IO[bytes]) -> NDArray[np.uint8]:
        pipe: Any = decoder.stdout
        watchdog = threading.Timer(PATIENCE * (1 + index // 1000), decoder.kill)
        watchdog.start()
        try:
            height, width = map(int, pipe.readline().split() or (0, 0))
            frame = np.empty((height, width, 3), np.uint8)
            complete = frame.size and pipe.readinto(frame) == frame.size
        finally:
            watchdog.cancel()
        if not complete:
            log.seek(0)
            reason = log.read().decode(errors="replace").strip().rpartition("\n")[2] or "it stalled"
            raise InputError(
                f"decord cannot decode frame {index} of {self.path}: {reason}. {_convert(self.path)}"
            )
        if width != self.size[0] and height != self.size[1]:
            raise InputError(
                f"decord gives {width} × {height} frames for {self.path}, which is "
                f"{self.size[0]} × {self.size[1]}. {_convert(self.path)}"
            )
        if (width, height) != self.size:  # non-square pixels
            return cv2.resize(frame, self.size, interpolation=cv2.INTER_CUBIC)
        return frame


def open_video(path: Path) -> Video:
    """Check that every frame of a video decodes, and time the frames. The result is cached by content."""
    if not path.is_file():
        raise InputError(f"The video {path} does not exist.")
    with path.open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
    entry = cached(f"videos-1/{fingerprint}.json", lambda draft: draft.write_text(json.dumps(_measure(path))))
    (width, height), times = json.loads(entry.read_text())
    return Video(path.resolve(), (width, height), np.array(times[:-1]), times[-1], fingerprint)


def _measure(path: Path) -> tuple[tuple[int, int], list[float]]:
    """The displayed size, and the start of every frame followed by the end of the last."""
    try:
        with av.open(path.resolve()) as container:
            _check_packets(container, path)
        with av.open(path.resolve()) as container:
            stream = container.streams.video[0]
            stream.cctx.thread_type = "AUTO"
            starts: list[int] = []
            sizes, length = set(), 0
            for frame in container.decode(stream):
                if frame.is_corrupt or frame.pts is None:
                    raise InputError(f"Frame {len(starts)} of {path} is damaged or has no timestamp.")
                if not starts:
                    _check_rotation(container, frame, path)
                    size = _displayed_size(frame, stream.sample_aspect_ratio)
                starts.append(frame.pts)
                sizes.add((frame.width, frame.height))
                length = frame.duration
            tick, rate = stream.time_base, stream.average_rate
    except av.FFmpegError as error:
        raise InputError(f"{path} is empty, cut short or not a video: {error.strerror}.") from None
    if not starts or not tick:
        raise InputError(f"{path} holds no frame that can be decoded.")
    if len(sizes) > 1:
        raise InputError(f"The frames of {path} change size. {_convert(path)}")
    starts.sort()  # AVI stamps frames in the order stored, not the order shown
    # Exact fractions, so that a frame due at 0.2 s is on screen at the clock's 0.2 s.
    times = [(start - starts[0]) * tick for start in starts]
    return size, [float(time) for time in (*times, times[-1] + (length * tick or 1 / (rate or Fraction(25))))]


def _check_packets(container: av.container.InputContainer, path: Path) -> None:
    """Refuse what can be refused without decoding."""
    if (
        not container.streams.video
        or container.streams.video[0].disposition & av.stream.Disposition.attached_pic
    ):
        raise InputError(f"{path} has no video stream.")
    stream = container.streams.video[0]
    if stream.cctx is None or stream.cctx.codec.canonical_name == "av1":
        raise InputError(f"{path} is in AV1 or another codec that decord cannot read. {_convert(path)}")
    promised = (container.duration or 0) / av.time_base
    if (
        stream.cctx.width * stream.cctx.height > MAX_PIXELS
        or stream.frames > MAX_FRAMES
        or promised > MAX_SECONDS
    ):
        raise InputError(
            f"{path} is too large: a clip may have {MAX_PIXELS:,} pixels a frame, {MAX_FRAMES:,} frames "
            f"and {MAX_SECONDS // 3600} hours."
        )
    if container.format.name == "avi":  # FFmpeg shortens the duration of a cut AVI, but not its frame count
        promised = stream.frames * float(stream.time_base or 0)
    reached = 0.0
    for packet in container.demux():
        if packet.is_corrupt:
            raise InputError(f"{path} is cut short or damaged after {reached:.2f} s.")
        if (start := packet.dts if packet.pts is None else packet.pts) is not None:
            reached = max(reached, float((start + (packet.duration or 0)) * packet.time_base))
    if reached < promised - SLACK:
        raise InputError(
            f"{path} is cut short: it promises {promised:.2f} s, but ends after {reached:.2f} s."
        )


def _check_rotation(container: av.container.InputContainer, frame: av.VideoFrame, path: Path) -> None:
    """decord turns MP4 and MOV upright. Its versions, like players, disagree about other containers."""
    tags = {key.lower(): value for key, value in container.streams.video[0].metadata.items()}
    if (frame.rotation or tags.get("rotate", "0") != "0") and "mov" not in container.format.name:
        raise InputError(
            f"{path} is marked as rotated, which is read only from MP4 and MOV. {_convert(path)}"
        )


def _displayed_size(frame: av.VideoFrame, pixel_aspect: av.AVRational) -> tuple[int, int]:
    width = round(frame.width * pixel_aspect) if pixel_aspect else frame.width
    return (frame.height, width) if round(frame.rotation / 90) % 2 else (width, frame.height)


def _convert(path: Path) -> str:
    options = "-c:v libx264 -crf 15 -fps_mode passthrough"
    return f"Convert it with: ffmpeg -i {shlex.quote(str(path))} {options} converted.mp4"


def write_video(path: Path, frames: Iterable[NDArray[np.uint8]], frame_rate: float) -> None:
    """Encode RGB frames of one even size as H.264."""
    with av.open(path.resolve(), "w") as container:
        stream = container.add_stream("libx264", Fraction(frame_rate).limit_denominator(1001), {"crf": "15"})
        for index, frame in enumerate(frames):
            if index == 0:
                stream.cctx.height, stream.cctx.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())

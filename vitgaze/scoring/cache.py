"""Scanpaths, maps, fits and resamples kept between jobs. An entry's name covers all that could change it."""

import hashlib
import inspect
import io
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from vitgaze.errors import InputError
from vitgaze.files import atomic
from vitgaze.results.manifest import digest, source_digest
from vitgaze.studies.cache import cached
from vitgaze.studies.study import Clip
from vitgaze.viewers.frames import Frames
from vitgaze.viewers.viewer import Prediction, Viewer, has_patched_methods, run_viewer

log = logging.getLogger(__name__)

CHECKSUM_BYTES = 32  # each entry is a NumPy file followed by a SHA-256


@cache
def _software() -> list[str]:
    libraries = ("torch", "timm", "numpy", "scipy", "av", "pillow")
    return [source_digest(), cv2.__version__, *map(metadata.version, libraries)]


def _viewer_key(viewer: Viewer) -> str | None:
    """Hash a viewer's fingerprint, class and code. None means that it cannot be cached safely."""
    if "fingerprint" not in vars(type(viewer)) | vars(viewer) or has_patched_methods(viewer):
        return None
    classes = type(viewer).__mro__[:-1]  # all but `object`
    try:
        code = [Path(inspect.getfile(one)).read_bytes().hex() for one in classes]
    except (OSError, TypeError):  # defined in a notebook
        return None
    fingerprint = viewer.fingerprint
    return None if fingerprint is None else digest([fingerprint, list(map(repr, classes)), code])


def _array_key(array: NDArray) -> list:
    return [array.shape, hashlib.sha256(array.tobytes()).hexdigest()]


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


class Cache:
    """The cache for one job. A damaged entry counts as absent, and a failed write does not stop the job."""

    def __init__(self, enabled: bool = True, inside: str | Path | None = None) -> None:
        self.writable, self._has_written = True, False
        self._key = cache(_viewer_key)  # for this job only: a network may learn between jobs
        self.folder: Path | None = None
        try:
            if enabled and inside:  # a folder of its own, since `trim` deletes from it
                self.folder = Path(inside).expanduser() / "vitgaze-cache"
            elif enabled:
                self.folder = cached("scanpaths", Path.mkdir)
        except (OSError, InputError) as error:
            self._stop_writing(error)

    def entry(
        self, what: str, viewers: Sequence[Viewer], clips: Sequence[Clip], frames: NDArray, *more: Any
    ) -> Path | None:
        """Name the entry for `what` these viewers give on these frames, or None if it cannot be cached.

        Args:
            more: plain values on which it depends too.
        """
        if self.folder is None:
            return None
        keys = [self._key(viewer) for viewer in viewers]
        if None in keys:
            return None
        stimuli = [[clip.stimulus.fingerprint, len(clip.stimulus.frame_times)] for clip in clips]
        return self.folder / f"{what}-{digest([keys, stimuli, frames.tolist(), more, _software()])}.npy"

    def read(self, entry: Path | None) -> NDArray | None:
        content = self._read(entry)
        return np.load(io.BytesIO(content)) if content else None

    def write(self, entry: Path | None, array: NDArray) -> None:
        self._write(entry, lambda file: np.save(file, array))

    def read_arrays(self, entry: Path | None) -> dict[str, NDArray] | None:
        content = self._read(entry)
        return dict(np.load(io.BytesIO(content))) if content else None

    def write_arrays(self, entry: Path | None, arrays: Mapping[str, Any]) -> None:
        self._write(entry, lambda file: np.savez(file, **arrays))

    def computed(self, what: str, compute: Callable[[], NDArray], *inputs: Any) -> NDArray:
        """Give an array that depends on these inputs alone, which are arrays or plain values."""
        plain = [_array_key(one) if isinstance(one, np.ndarray) else one for one in inputs]
        entry = self.entry(what, [], [], np.empty(0), plain)
        if (array := self.read(entry)) is None:
            array = compute()
            self.write(entry, array)
        return array

    def run_viewer(self, viewer: Viewer, frames: Frames) -> Prediction:
        """Give a viewer's prediction on a few pictures, which the entry is named by."""
        frames = frames.with_earlier(viewer.earlier_frames)
        pictures = [
            [_array_key(image) for image in [*earlier, shown]]
            for shown, earlier in zip(frames.images, frames.earlier, strict=True)
        ]
        entry = self.entry("prediction", [viewer], [], np.empty(0), pictures, frames.ids)
        if known := self.read_arrays(entry):
            return Prediction(known["gaze"], torch.from_numpy(known["maps"]) if "maps" in known else None)
        prediction = run_viewer(viewer, frames)
        maps = {} if prediction.maps is None else {"maps": prediction.maps.cpu().numpy()}
        self.write_arrays(entry, {"gaze": prediction.gaze, **maps})
        return prediction

    def trim(self, gigabytes: float) -> None:
        """Delete the entries that were used longest ago, until the rest fit."""
        if self.folder is None or not self._has_written:
            return
        entries = []
        for file in self.folder.glob("*.npy"):
            with suppress(OSError):  # another job may be trimming too
                entries.append((file.stat(), file))
        kept = 0
        for status, file in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            kept += status.st_size
            if kept > gigabytes * 1e9:
                with suppress(OSError):
                    file.unlink()

    def _read(self, entry: Path | None) -> bytes | None:
        if entry is None:
            return None
        try:
            stored = entry.read_bytes()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(entry)  # marks it as used
        content, checksum = stored[:-CHECKSUM_BYTES], stored[-CHECKSUM_BYTES:]
        return content if checksum == _checksum(entry, content) else None

    def _write(self, entry: Path | None, save: Callable[[io.BytesIO], None]) -> None:
        if entry is None or not self.writable:
            return
        buffer = io.BytesIO()
        save(buffer)
        content = buffer.getvalue()
        try:
            with atomic(entry, durable=False) as partial:  # the checksum shows what a power failure cuts
                partial.write_bytes(content + _checksum(entry, content))
            self._has_written = True
        except InputError as error:
            self._stop_writing(error)

    def _stop_writing(self, error: Exception) -> None:
        self.writable = False
        log.warning(
            "The cache cannot be written, so this job's scanpaths are not kept for later ones. "
            "Set XDG_CACHE_HOME to a writable folder with free space. (%s)",
            error,
        )

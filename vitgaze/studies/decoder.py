"""A program that writes chosen frames of a video to standard output: a line of height and width, then RGB.

decord gets a process to itself because it can crash beside CUDA, and can loop for ever in native code on
a damaged file.
"""

import json
import sys
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import decord
import numpy as np
from numpy.typing import NDArray

Frame = NDArray[np.uint8]


def main(path: str, wanted: list[int], buffer_bytes: int) -> None:
    reader, chosen = _open(path), set(wanted)
    unsent: deque[Future[None]] = deque()
    previous = np.empty(0, np.uint8)
    with ThreadPoolExecutor(1) as sender:
        for index in range(wanted[-1] + 1):
            frame = reader.next().asnumpy()
            while unsent and unsent[0].done():
                unsent.popleft().result()
            full = len(unsent) * frame.nbytes > buffer_bytes
            if full and np.array_equal(frame, previous):
                frame, full = previous, False  # a repeat takes no memory, and cannot mark a place
            if index in chosen:
                unsent.append(sender.submit(_send, frame))
            if full and index < wanted[-1]:
                reader.seek(0)  # or it would decode ahead without limit while a slow model catches up
                unsent[len(unsent) * 3 // 4].result()
                reader = _resume(reader, path, index, previous, frame)
            previous = frame


def _open(path: str) -> Any:
    return decord.VideoReader(path, num_threads=2)


def _resume(reader: Any, path: str, index: int, previous: Frame, frame: Frame) -> Any:
    """A reader just past `index`. decord's seeks can land elsewhere, so one must give these frames again."""
    with suppress(decord.DECORDError, RuntimeError, AssertionError, StopIteration):
        reader.seek_accurate(index - 1)
        if all(np.array_equal(reader.next().asnumpy(), known) for known in (previous, frame)):
            return reader
    reader = _open(path)
    for _ in range(index + 1):
        reader.next()
    return reader


def _send(frame: Frame) -> None:
    sys.stdout.buffer.write(b"%d %d\n" % frame.shape[:2])
    sys.stdout.buffer.write(frame.data)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(**json.load(sys.stdin))

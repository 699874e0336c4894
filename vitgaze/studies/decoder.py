"""A program that writes chosen frames of a video to standard output: a line of height and width, then RGB.

decord gets a process to itself because it can crash beside CUDA, and can loop for ever in native code on
a damaged file. The pipe also holds it back while a slow model consumes the frames.
"""

import json
import sys


def main(path: str) -> None:
    import decord

    wanted = set(json.load(sys.stdin))
    reader = decord.VideoReader(path, num_threads=2)
    # Never seek: decord maps frame numbers to positions through metadata that is often wrong.
    for index in range(max(wanted) + 1):
        frame = reader.next()
        if index in wanted:
            pixels = frame.asnumpy()
            sys.stdout.buffer.write(b"%d %d\n" % pixels.shape[:2])
            sys.stdout.buffer.write(pixels.data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])

"""The process of one job in a sweep. Lightning starts its other ranks with the same command line."""

import json
import os
import sys
import threading
from pathlib import Path

from vitgaze.commands.cli import guarded


def _end_with_sweep() -> None:
    """The sweep holds our standard input open. Once it is killed, so are we, and a rerun finds no lock."""
    while os.read(0, 1024):
        pass
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_sweep, daemon=True).start()
    from vitgaze.commands.train import start

    sys.exit(guarded(lambda: start(json.loads(Path(sys.argv[1]).read_bytes()))))

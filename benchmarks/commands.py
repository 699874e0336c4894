"""Running vitgaze as users do, in a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # the peak of all its processes together


def command(*arguments: str, cache: Path | None = None, succeeds: bool = True) -> Cost:
    """Run `vitgaze …` with this cache folder, or with an empty one."""
    return _run([sys.executable, "-m", "vitgaze", *arguments], cache, succeeds)


def script(code: str) -> Cost:
    """Run Python code after `import vitgaze`, with an empty cache."""
    return _run([sys.executable, "-c", f"import vitgaze\n{code}"], None, True)


def _run(words: list[str], cache: Path | None, succeeds: bool) -> Cost:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        start, peak = time.perf_counter(), 0
        environment = os.environ | {"XDG_CACHE_HOME": str(cache or folder), "WANDB_MODE": "offline"}
        process = psutil.Popen(words, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                # Until it starts its own program, a child shows its parent's command and memory.
                children = [one for one in process.children(recursive=True) if one.cmdline() != words]
                peak = max(peak, sum(one.memory_info().rss for one in [process, *children]))
            time.sleep(0.1)
        if (process.returncode == 0) != succeeds:
            log.seek(0)
            raise RuntimeError(log.read())
        return Cost(time.perf_counter() - start, peak / 1e9)

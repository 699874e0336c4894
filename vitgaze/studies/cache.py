"""The folder where generated and downloaded data is kept between runs."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock


def cached(name: str, build: Callable[[Path], object]) -> Path:
    """The cached file or folder `name`. `build` creates it on first use; it appears whole or not at all."""
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vitgaze" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            if not path.exists():  # another process may have built it while this one waited
                draft = Path(scratch) / path.name
                build(draft)
                draft.rename(path)
    return path

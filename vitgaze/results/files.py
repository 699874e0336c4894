"""Writing files so that a kill never leaves half of one, and nothing earlier is lost."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

REPLACED = "replaced"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a temporary path that becomes `path` once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{path.name}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(content: Any, path: Path) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def set_aside(paths: Iterable[Path], folder: Path) -> Path | None:
    """Move those of `paths` that exist into a new dated folder under `folder`/replaced, and return it."""
    existing = [path for path in paths if path.exists()]
    if not existing:
        return None
    archive = folder / REPLACED / f"{datetime.now():%Y%m%d-%H%M%S-%f}"
    archive.mkdir(parents=True)
    for path in existing:
        path.rename(archive / path.name)
    return archive

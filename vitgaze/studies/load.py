"""The way in: a study file or the name of a data set, to a checked Study."""

from pathlib import Path

from vitgaze.studies.assembly import assemble
from vitgaze.studies.custom import read_custom
from vitgaze.studies.demo import read_demo
from vitgaze.studies.study import Study


def load_study(source: str | Path, path: str | Path | None = None, *, min_valid: float = 0.25) -> Study:
    """Read a study file, or `demo`. Recordings valid on under `min_valid` of their clip are left out."""
    return assemble(read_demo() if source == "demo" else read_custom(Path(path or source)), min_valid)

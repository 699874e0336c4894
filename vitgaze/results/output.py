"""Putting a command's files into its output folder: all together, and never over a file of the user's.

A hidden list in the folder says which files each command wrote there. Only those are ever moved.
"""

import html
import json
import logging
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from safetensors import SafetensorError, safe_open

from vitgaze.errors import InputError
from vitgaze.files import PARTIAL, set_aside, write_json, writing
from vitgaze.results.manifest import MANIFEST, read_manifest

log = logging.getLogger(__name__)

WRITTEN, LOCK = ".vitgaze.json", ".vitgaze.lock"
PAGE, FIGURES = "report.html", "report-figures"
OUTDATES = {"score": ["report"]}  # a report must not pass for that of newer results


def output_folder(out: str | Path | None, command: str) -> Path:
    """Return `out`, or else a new folder's name, which no job started in the same second shares."""
    if out:
        return Path(out).expanduser()
    return Path("outputs", f"{command}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")


def check_output(folder: Path, command: str, names: Iterable[str]) -> None:
    """Refuse a folder that cannot be written, or in which one of `names` is not this command's file."""
    existing = _nearest_existing(folder)
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"Cannot write to {folder}: {existing} is not a writable folder.")
    if existing != folder:
        return
    with locked(folder):
        ours = set(_written(folder).get(command, []))
        taken = [name for name in names if name not in ours and os.path.lexists(folder / name)]
    if taken:
        raise InputError(
            f"{folder / taken[0]} would be replaced, and `vitgaze {command}` has no record of writing it. "
            "Choose another `out`."
        )


@contextmanager
def staged(folder: Path, command: str) -> Iterator[Path]:
    """Give an empty folder to write in. Its files then replace those that `command` wrote in `folder`."""
    check_output(folder, command, [])
    with writing(folder), TemporaryDirectory(prefix=PARTIAL, dir=_nearest_existing(folder)) as scratch:
        new = Path(scratch, "new")
        new.mkdir()
        yield new
        names = [file.relative_to(new).as_posix() for file in sorted(new.rglob("*")) if file.is_file()]
        write_json({command: names}, new / WRITTEN)
        if not _renamed(new, folder):
            _merge(new, folder, command, names)


def retire(folder: Path, command: str) -> None:
    """Move the files that `command` wrote in `folder` to replaced/."""
    with staged(folder, command):
        pass


def has_all_files(folder: Path, command: str) -> bool:
    """Tell whether every file that `command` wrote in `folder` is still there."""
    return all((folder / name).is_file() for name in _written(folder).get(command, []))


def locked(folder: Path) -> FileLock:
    """Keep other processes from changing the folder's files. This thread may take the lock again."""
    return FileLock(folder.resolve() / LOCK, is_singleton=True)


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def _renamed(new: Path, folder: Path) -> bool:
    """Make `new` the folder in one step, if there is none yet."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    if not folder.exists():
        with suppress(OSError):  # another job has just made it
            new.rename(folder)
    return not new.exists()


def _merge(new: Path, folder: Path, command: str, names: list[str]) -> None:
    with locked(folder):
        check_output(folder, command, names)
        written = _written(folder)
        outdated = [command, *OUTDATES.get(command, [])]
        earlier = [name for one in outdated for name in written.get(one, [])]
        # Listed before they move, so that the next job clears up after a kill.
        write_json(written | {command: [*written.get(command, []), *names]}, folder / WRITTEN)
        # The manifest leaves first and arrives last, so a folder that has one is whole.
        earlier = sorted(set(earlier), key=lambda name: name != MANIFEST)
        if archive := set_aside([folder / name for name in earlier], folder):
            write_json({one: written.get(one, []) for one in outdated}, archive / WRITTEN)
            log.warning("Moved the earlier files to %s", archive)
        with suppress(OSError):  # it stays if the user keeps something in it
            (folder / FIGURES).rmdir()
        for name in sorted(names, key=lambda name: name == MANIFEST):
            (folder / name).parent.mkdir(exist_ok=True)
            (new / name).replace(folder / name)
        write_json(written | {one: [] for one in outdated} | {command: names}, folder / WRITTEN)


def _written(folder: Path) -> dict[str, list[str]]:
    """Return the files that each command wrote. Results, reports and exports also identify themselves."""
    written: dict[str, list[str]] = {}
    with suppress(OSError, ValueError):
        written |= json.loads((folder / WRITTEN).read_bytes())
    with suppress(InputError, KeyError):
        written.setdefault("score", [MANIFEST, *read_manifest(folder)["files"]])
    with suppress(OSError, ValueError):
        page = (folder / PAGE).read_text(encoding="utf-8")
        if "<title>vitgaze report</title>" in page:
            figures = map(html.unescape, re.findall(f'href="({FIGURES}/[^"]+)"', page))
            written["report"] = [*written.get("report", []), PAGE, *figures]
    with suppress(OSError, SafetensorError), safe_open(folder / "model.safetensors", "numpy") as weights:
        if "vitgaze" in (weights.metadata() or {}) and b"model_args" in (folder / "config.json").read_bytes():
            written.setdefault("export", ["config.json", "model.safetensors"])
    # A folder may come from someone else, and its lists must not reach outside it.
    return {
        command: [name for name in names if not Path(name).anchor and ".." not in Path(name).parts]
        for command, names in written.items()
    }

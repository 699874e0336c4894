"""Drafting a study file from the stimuli and exports in a folder. What the files leave open is left ???."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from vitgaze.errors import InputError
from vitgaze.studies.draft.file_kinds import Decoding, sort_files
from vitgaze.studies.draft.gaze import GazeDraft
from vitgaze.studies.draft.lines import key_line
from vitgaze.studies.draft.paths import OWN_NAME, files_template
from vitgaze.studies.names import Spellings, listing, matching_files
from vitgaze.studies.study_file.participants import read_participants
from vitgaze.studies.study_file.values import checked_encoding
from vitgaze.studies.trackers.delimited import BINARY_FORMATS
from vitgaze.studies.trackers.presets import PRESETS

ENCODING_HINT = "not UTF-8; from Windows in western Europe or the Americas, usually cp1252"


def draft_study(folder: Path, home: Path, stated: Mapping[str, Any]) -> str:
    """Write the text of a study file that will lie in `home`. `stated` has the values that the user gave."""
    folder, home = folder.resolve(), home.resolve()
    decoding = _decoding(stated.get("encoding"))
    kinds = sort_files(folder, decoding)
    medium = "video" if kinds["video"] else "image"
    if not kinds[medium]:
        raise InputError(f"{folder} holds no videos or images.")
    formats = _formats(kinds, folder, decoding)
    clips = _clip_names(kinds[medium], folder)
    tables = {key: kinds[key][0] for key in ("participants", "targets") if kinds[key]}
    people: list[str] = []
    if table := tables.get("participants"):
        people = list(read_participants(table, decoding.dialect(table), Spellings()).groups)
    tables_are_utf8 = all(map(decoding.is_utf8, tables.values()))

    lines = ["# Replace each ??? and run `vitgaze check`. docs/studies.md lists every key."]
    lines.append(key_line("name", folder.name))
    if medium == "image":
        lines.append(key_line("duration", stated.get("duration"), "each image's seconds on screen"))
    if not tables_are_utf8:
        lines.append(key_line("encoding", decoding.stated, ENCODING_HINT))
    lines.append("clips:")
    for name, path in clips.items():
        lines += [f"  - {key_line('name', name)}", f"    {key_line(medium, _relative(path, home))}"]
    lines.append("gaze:")
    for name in formats:
        exports = kinds[name]
        draft = GazeDraft(name, exports[0], decoding.dialect(exports[0]), list(clips), stated)
        paths = [_relative(path, home) for path in exports]
        files = files_template(paths, list(clips), people, draft.names_participants)
        if len(paths) == 1 and not draft.names_participants and name != "bids":
            files = OWN_NAME.sub("{participant}", paths[0], count=1)
        block = list(_file_keys(files, exports, list(tables.values()), home))
        if not all(map(decoding.is_utf8, exports)):
            block.append(key_line("encoding", decoding.stated, ENCODING_HINT))
        elif not tables_are_utf8:
            block.append(key_line("encoding", "utf-8"))
        first, *rest = [*block, *draft.lines(clip_in_path="{clip}" in (files or ""))]
        lines += [f"  - {first}", *(f"    {line}" for line in rest)]
    lines += [key_line(key, _relative(path, home)) for key, path in tables.items()]
    return "\n".join(lines) + "\n"


def _decoding(encoding: str | None) -> Decoding:
    try:
        return Decoding(encoding and checked_encoding(str(encoding)))
    except ValueError as error:
        raise InputError(f"{error}. Give one such as encoding=cp1252 or encoding=utf-16.") from None


def _formats(kinds: Mapping[str, list[Path]], folder: Path, decoding: Decoding) -> list[str]:
    """Choose the kinds of file to draft a gaze block for, or say why there is none."""
    found = [name for name in PRESETS if kinds[name]]
    passed_over = {other for name in found for other in PRESETS[name].preferred_to}
    if formats := [name for name in found if name not in passed_over]:
        return formats
    for path in kinds["binary"]:  # a recording that awaits conversion is likelier gaze than a table beside it
        if path.suffix.lower() == ".edf" or not kinds["unknown"]:
            raise InputError(f"{path} is a binary file. {BINARY_FORMATS[path.suffix.lower()]}")
    if kinds["unknown"]:
        return ["unknown"]
    problem = f"{folder} holds no gaze exports."
    if others := [path.name for path in kinds["other"]]:
        problem += f" No table of gaze was found in {listing(others)}."
        if not decoding.stated:
            problem += " If these are UTF-16 text, add encoding=utf-16."
    raise InputError(problem)


def _clip_names(stimuli: Sequence[Path], folder: Path) -> dict[str, Path]:
    """Name each clip after its file, or after its whole path where files share a name."""
    counts = Counter(path.stem.casefold() for path in stimuli)
    names = {}
    for path in stimuli:
        is_unique = counts[path.stem.casefold()] == 1
        names[path.stem if is_unique else _relative(path, folder)] = path
    return names


def _file_keys(
    files: str | None, exports: Sequence[Path], tables: Sequence[Path], home: Path
) -> Iterator[str]:
    if files is None:
        yield key_line("files", None, f"a path with {{participant}}; like {_relative(exports[0], home)}")
        return
    yield key_line("files", files)
    expected = {_relative(path, home) for path in [*exports, *tables]}
    matched = (_relative(path, home) for path, _ in matching_files(home, files, {}))
    if others := [path for path in matched if path not in expected]:
        yield key_line("skip", others, "these match too, but are not such exports")


def _relative(path: Path, home: Path) -> str:
    return Path(os.path.relpath(path, home)).as_posix()

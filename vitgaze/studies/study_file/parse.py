"""Parsing study.yaml, with errors that name the key at fault."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from vitgaze.errors import InputError
from vitgaze.studies.limits import MAX_STUDY_FILE_BYTES
from vitgaze.studies.study_file.schema import StudyFile
from vitgaze.studies.study_file.values import choice_key
from vitgaze.studies.trackers.delimited import open_text


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as text, so that 007 and NO stay names, and refuses a key given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (word := choice_key(str(key.value))) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(word)
        return super().construct_mapping(node, deep)


def read_study_file(path: Path) -> StudyFile:
    with open_text(path, "utf-8-sig") as file:
        text = file.read(MAX_STUDY_FILE_BYTES + 1)
    if len(text) > MAX_STUDY_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_STUDY_FILE_BYTES >> 20} MB, too large for a study file.")
    try:
        content = yaml.load(text.replace("\N{NO-BREAK SPACE}", " "), _TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a study file, which has the keys clips and gaze.")
    try:
        return StudyFile.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path}: " + "; ".join(map(_describe_error, error.errors()[:5])) + ".") from None


def _describe_error(error: Any) -> str:
    steps = (str(step + 1) if isinstance(step, int) else step for step in error["loc"])
    place = " > ".join(step for step in steps if step.replace("_", "").isalnum())
    if error["type"] == "missing":
        return f"{place} must be stated"
    problem = error["msg"].removeprefix("Value error, ")
    if error["type"] != "value_error" and isinstance(error["input"], str):
        problem += f", not {error['input'][:60]!r}"
    return f"in {place}: {problem}" if place else problem

"""The base of every block of study.yaml."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from vitgaze.studies.study_file.values import choice_key

UNSTATED = "???"
EMPTY = ("", "~", "null", None)


class Block(BaseModel):
    """A mapping of study.yaml. Its keys match in any letter case, and an empty value is not stated."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, block: Any) -> Any:
        if not isinstance(block, dict):
            return cls.complete(block)
        tidy = {choice_key(key): value for key, value in block.items()}
        if unknown := [key for key in tidy if key not in cls.model_fields]:
            raise ValueError(f"unknown key {unknown[0]!r}; the keys here are {', '.join(cls.model_fields)}")
        if unstated := [key for key, value in tidy.items() if value == UNSTATED]:
            raise ValueError(f"replace {UNSTATED} with the {' and '.join(unstated)}")
        if tidy.get("background") == "":  # YAML reads an unquoted # as a comment
            raise ValueError('the background is empty; put a colour such as "#808080" in quotes')
        return cls.complete({key: value for key, value in tidy.items() if value not in EMPTY})

    @classmethod
    def complete(cls, block: Any) -> Any:
        """Fill in what follows from the rest."""
        return block

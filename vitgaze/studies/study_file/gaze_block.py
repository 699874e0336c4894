"""The `gaze` block of study.yaml, which describes a tracker's exports."""

# ruff: noqa: RUF012  (pydantic copies mutable defaults)

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from vitgaze.studies.clock import PER_SECOND
from vitgaze.studies.study_file.block import Block
from vitgaze.studies.study_file.values import (
    LIST,
    WORD,
    Code,
    Encoding,
    File,
    Number,
    Placement,
    Positive,
    choice_key,
)
from vitgaze.studies.trackers.presets import PRESETS, Preset

GAZE_COLUMNS = {f"{eye}{part}" for eye in ("", "left_", "right_") for part in ("x", "y", "valid")} | {"blink"}


class Columns(Block):
    participant: str | None = None
    clip: str | None = None
    time: str | None = None
    duration: str | None = None
    x: str | None = None
    y: str | None = None
    valid: str | None = None
    left_x: str | None = None
    left_y: str | None = None
    left_valid: str | None = None
    right_x: str | None = None
    right_y: str | None = None
    right_valid: str | None = None
    blink: str | None = None
    message: Annotated[list[str], LIST] = []
    placement: tuple[str, str, str, str] | None = None


class GazeBlock(Block):
    files: File
    skip: Annotated[list[File], LIST] = []
    format: str
    encoding: Encoding | None = None
    columns: Columns = Columns()
    sample_rows: dict[str, str] = {}
    message_rows: dict[str, str] = {}
    eye: Annotated[Literal["both", "left", "right"], WORD] = "both"
    valid_values: Annotated[list[str], LIST] = ["1", "true", "valid"]
    valid_threshold: Number | None = None
    missing_values: Annotated[list[Code], LIST] = []
    real_values: Annotated[list[Number], LIST] = []
    time_unit: Annotated[Literal["s", "ms", "us", "ns"], WORD] | None = None
    time_zero: Annotated[Literal["clip_start", "first_sample", "message"], WORD]
    start_message: str | None = None
    end_message: str | None = None
    clip_message: str | None = None
    message_file: File | None = None
    coordinates: Annotated[
        Literal["video_pixels", "video_fraction", "screen_pixels", "screen_fraction"], WORD
    ]
    origin: Annotated[Literal["top_left", "bottom_left", "centre"], WORD] | None = None
    screen: tuple[Positive, Positive] | None = None
    placement: Placement | None = None
    screen_size_cm: tuple[Positive, Positive] | None = None
    viewing_distance_cm: Positive | None = None

    @property
    def preset(self) -> Preset:
        return PRESETS[self.format]

    @property
    def per_second(self) -> float:
        """The number of the tracker's time units in a second."""
        assert self.time_unit, "the study file or the export states it before any row is read"
        return PER_SECOND[self.time_unit]

    def completed(self, stated: Mapping[str, Any]) -> Self:
        """Fill the keys that the study file leaves open with what an export states."""
        open_keys = {key: value for key, value in stated.items() if getattr(self, key) is None}
        return self.model_copy(update=open_keys)

    @classmethod
    def complete(cls, block: Any) -> Any:
        """Lay the block over its format's preset."""
        block = block if isinstance(block, dict) else {"files": block}
        name = choice_key(str(block.get("format", "table")))
        if name not in PRESETS:
            raise ValueError(f"unknown format {name!r}; the formats are {', '.join(PRESETS)}")
        preset: dict[str, Any] = {"origin": "top_left", **PRESETS[name].keys}
        usual, named = preset.get("columns", {}), block.get("columns", {})
        if not isinstance(named, dict):
            raise ValueError("columns must map roles to names, as in {time: Timestamp}")
        named = {choice_key(role): column for role, column in named.items()}
        renamed = {role for role, column in named.items() if column != usual.get(role)}
        # A preset knows the units of its own columns only.
        if "time" in renamed:
            preset["time_unit"] = None
        if any(role.endswith(("x", "y")) for role in renamed):
            preset["coordinates"] = preset["valid_threshold"] = None
            usual = {role: column for role, column in usual.items() if role not in GAZE_COLUMNS}
        if "message" in renamed:
            preset["message_file"] = None
        if "valid_values" in block:
            if "valid_threshold" in block:
                raise ValueError("give valid_values for a flag or valid_threshold for a confidence, not both")
            preset["valid_threshold"] = None
        if "start_message" in block:
            preset |= {"time_zero": "message", "end_message": None}
        merged = preset | block | {"format": name, "columns": usual | named}
        if choice_key(merged["time_zero"]) != "message" and (
            idle := [k for k in block if k.endswith("_message")]
        ):
            raise ValueError(f"{idle[0]} needs time_zero: message")
        return {key: value for key, value in merged.items() if value is not None}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.time_zero == "message" and not self.start_message:
            raise ValueError("give the start_message that marks a clip's first frame, or another time_zero")
        for eye in ("left", "right"):
            if getattr(self.columns, f"{eye}_valid") and not getattr(self.columns, f"{eye}_x"):
                raise ValueError(f"the column {eye}_valid needs {eye}_x and {eye}_y; x and y take valid")
        flags = (self.columns.valid, self.columns.left_valid, self.columns.right_valid)
        if self.valid_threshold is not None and not any(flags):
            raise ValueError("valid_threshold needs the column that it applies to, in columns > valid")
        for_degrees = self.screen_size_cm or self.viewing_distance_cm
        if self.coordinates.startswith("video") and (self.screen or self.placement) and not for_degrees:
            raise ValueError(f"screen and placement do not apply to coordinates: {self.coordinates}")
        return self

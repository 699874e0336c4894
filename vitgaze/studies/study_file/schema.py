"""The keys of study.yaml."""

# ruff: noqa: RUF012  (pydantic copies mutable defaults)

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from vitgaze.studies.limits import MAX_SAMPLE_RATE
from vitgaze.studies.study_file.block import EMPTY, Block
from vitgaze.studies.study_file.gaze_block import GazeBlock
from vitgaze.studies.study_file.values import (
    LIST,
    WORD,
    Colour,
    Encoding,
    File,
    Number,
    Placement,
    Positive,
    choice_key,
)
from vitgaze.studies.trackers.delimited import Dialect


class SegmentBlock(Block):
    name: str
    first: int = Field(ge=0)
    last: int = Field(ge=0)
    use: Annotated[list[Annotated[Literal["face_parts", "switching"], WORD]], LIST] = []


class StillBlock(Block):
    name: str
    image: File
    background: Colour | None = None

    @classmethod
    def complete(cls, block: Any) -> Any:
        if not isinstance(block, dict):
            return block
        file = block.get("video") or block.get("image") or block.get("frames") or ""
        return {"name": Path(str(file).replace("\\", "/")).stem} | block


class ClipBlock(Block):
    name: str
    video: File | None = None
    image: File | None = None
    duration: Positive | None = None
    frames: File | None = None
    frame_rate: Positive | None = None
    label: str | None = None
    onset: Number = 0.0
    genre: str | None = None
    background: Colour | None = None
    placement: Placement | None = None
    pixels_per_degree: Positive | None = None
    segments: list[SegmentBlock] = []

    @classmethod
    def complete(cls, block: Any) -> Any:
        return StillBlock.complete(block)

    @model_validator(mode="after")
    def _one_stimulus(self) -> Self:
        given = {key for key in ("video", "image", "duration", "frames", "frame_rate") if getattr(self, key)}
        if given not in ({"video"}, {"image", "duration"}, {"frames", "frame_rate"}):
            raise ValueError("give a video, or an image and its duration, or frames and their frame_rate")
        if (self.genre or "").casefold() == "all":
            raise ValueError("the genre cannot be 'all', which names the whole study in results")
        return self

    @property
    def file(self) -> str:
        return self.video or self.image or self.frames or ""


class StudyFile(Block):
    name: str | None = None
    clips: list[ClipBlock] = Field(min_length=1)
    gaze: Annotated[list[GazeBlock], LIST] = Field(min_length=1)
    participants: File | None = None
    reference_group: str | None = None
    targets: File | None = None
    stills: list[StillBlock] = []
    background: Colour | None = None
    duration: Positive | None = None
    pixels_per_degree: Positive | None = None
    sample_rate: Annotated[Positive, Field(le=MAX_SAMPLE_RATE)] = 50.0
    viewing_sigma: Positive | None = None
    repeats: Annotated[Literal["refuse", "first", "last"], WORD] = "refuse"
    encoding: Encoding = "utf-8-sig"
    decimal: Literal[".", ","] | None = None

    @property
    def auto_targets(self) -> bool:
        return choice_key(self.targets) == "auto"

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.encoding, self.decimal)

    @classmethod
    def complete(cls, block: Any) -> Any:
        """Give the study's `duration` to each image that has none of its own."""
        if not isinstance(block, dict) or "duration" not in block or not isinstance(block.get("clips"), list):
            return block
        return block | {"clips": [_with_duration(clip, block["duration"]) for clip in block["clips"]]}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        uses: dict[str, object] = {}
        uses_screen = any(gaze.coordinates.startswith("screen") or gaze.screen_size_cm for gaze in self.gaze)
        for clip in self.clips:
            if clip.placement and not uses_screen:
                raise ValueError(f"the placement of {clip.name} does not apply to gaze in video coordinates")
            if len({segment.name for segment in clip.segments}) < len(clip.segments):
                raise ValueError(f"{clip.name} has two segments of one name")
            for segment in clip.segments:  # analyses choose segments by name alone
                if uses.setdefault(segment.name, set(segment.use)) != set(segment.use):
                    raise ValueError(f"give the segments named {segment.name} the same use, or other names")
        return self


def _with_duration(clip: Any, duration: Any) -> Any:
    if not isinstance(clip, dict):
        return clip
    given = {choice_key(key) for key, value in clip.items() if value not in EMPTY}
    return clip | {"duration": duration} if "image" in given and "duration" not in given else clip

"""The signs of wrongly read gaze, each with its likely cause and its remedy."""

from dataclasses import dataclass
from enum import Enum, auto


class Severity(Enum):
    REFUSES = auto()  # one recording refuses the study, since a line in the study file would mend it
    GRAVE = auto()  # the recording is left out; the study is refused when most of a clip's show it
    NOTED = auto()
    COMMON = auto()  # ordinary in a few recordings, so named only when most of a clip's show it


@dataclass(frozen=True)
class Symptom:
    text: str
    severity: Severity = Severity.NOTED

    @property
    def grave(self) -> bool:
        return self.severity in (Severity.GRAVE, Severity.REFUSES)


SYMPTOMS = {
    "slow clock": Symptom(
        "lasts hundreds of times longer than the clip. Are times in ms or us? Set time_unit", Severity.GRAVE
    ),
    "no overlap": Symptom(
        "does not overlap the clip in time. Are times on the tracker's own clock? "
        "Check time_zero, time_unit and the clip's onset",
        Severity.GRAVE,
    ),
    "fast clock": Symptom("lasts under 1% of the clip. Is time_unit too small?", Severity.GRAVE),
    "long fixations": Symptom(
        "has fixations that outlast the recording. Is duration in another unit than time?", Severity.GRAVE
    ),
    "shared times": Symptom(
        "has several positions at the same time. Are two viewings or two eyes in the same columns, "
        "or did a spreadsheet round the times?",
        Severity.GRAVE,
    ),
    "other stimuli": Symptom(
        "may include other stimuli, and nothing cuts the clip out of it. Name the stimulus's column in "
        "gaze > columns > clip, or give a start_message. If the clip always starts at the same time, "
        "state its onset, even if that is 0",
        Severity.REFUSES,
    ),
    "shown again": Symptom(
        "names the clip for twice its length or more, with no pause. Was it shown again? Give a "
        "start_message, or keep the first showing with `repeats: first`",
        Severity.REFUSES,
    ),
    "missing code": Symptom(
        "keeps leaping to exactly {code}. If that is the tracker's code for lost gaze, put "
        "`missing_values: [{code}]` in the study file's gaze block; if people looked there, "
        "`real_values: [{numbers}]`",
        Severity.REFUSES,
    ),
    "tiny range": Symptom(
        "stays within a pixel or two of a corner. Do x and y run from 0 to 1? Set coordinates to "
        "screen_fraction or video_fraction",
        Severity.GRAVE,
    ),
    "huge range": Symptom("lies many frames away. Are x and y pixels rather than fractions?", Severity.GRAVE),
    "negative": Symptom(
        "is mostly above or left of the frame. Is the origin the centre, or the placement wrong?",
        Severity.GRAVE,
    ),
    "off frame": Symptom(
        "is mostly off the frame. Are x and y screen pixels, or swapped? "
        "Check coordinates, screen and placement",
        Severity.GRAVE,
    ),
    "interleaved": Symptom(
        "is in two places at once. Are two viewings or two eyes in the same columns, sorted by time?"
    ),
    "partly off frame": Symptom(
        "is off the frame over 15% of the time. Check coordinates, screen and placement", Severity.COMMON
    ),
    "sparse": Symptom(
        "has under 8 samples a second. If rows are fixations, name their duration column", Severity.COMMON
    ),
    "short": Symptom(
        "covers under 80% of the clip. Is it the video that was shown, and is its onset right?",
        Severity.COMMON,
    ),
    "long": Symptom(
        "runs well past the clip's end. Is it the video that was shown, and is its onset right?",
        Severity.COMMON,
    ),
}
GRAVE = [name for name, symptom in SYMPTOMS.items() if symptom.grave]
REFUSING = [name for name, symptom in SYMPTOMS.items() if symptom.severity is Severity.REFUSES]

"""Images, folders of frames and backgrounds, as a study file lists them."""

import pytest
from PIL import Image

from tests.studies.synthetic import numbered_frame, write_study
from tests.studies.three_people import TARGETS, edit_text
from vitgaze.errors import InputError
from vitgaze.studies.load import load_study
from vitgaze.studies.study import Segment


def test_a_gap_in_a_folder_of_frames_is_noted(tmp_path):
    study = write_study(tmp_path)
    (tmp_path / "a").mkdir()
    for number in (8, 9, 10, 12, 13):
        Image.new("RGB", (128, 96)).save(tmp_path / f"a/take2_{number}.png")
    study.write_text("clips: [{frames: a, frame_rate: 5}]\ngaze: gaze.csv")
    assert "after take2_10.png" in " ".join(load_study(study).notes)


def test_images_frames_segments_and_stills(tmp_path):
    study = write_study(
        tmp_path, clips=("a", "b"), targets_table=TARGETS.replace("a,0", "cat,0").replace("a,9", "b,1")
    )
    (tmp_path / "b").mkdir()
    for name in ("a.png", "cat.png", "b/1.png", "b/2.png"):
        Image.fromarray(numbered_frame(0)).save(tmp_path / name)
    study.write_text(
        "clips:\n- {image: a.png, duration: 0.9}\n"
        "- {frames: b, frame_rate: 2, segments: [{name: end, first: 1, last: 1, use: switching}]}\n"
        "stills: [{image: cat.png}]\ngaze: gaze.csv\ntargets: targets.csv\nsample_rate: 10"
    )
    loaded = load_study(study)
    assert [clip.frame_on_screen.tolist() for clip in loaded.clips] == [[0] * 9, [0] * 5 + [1] * 5]
    assert (loaded.clips[1].segments, loaded.switching_segments) == ((Segment("end", 1, 1),), ("end",))
    assert (list(loaded.stills[0].targets["target"]), list(loaded.targets["target"])) == (["left"], ["lips"])


def test_transparent_stimuli_are_shown_on_the_background_of_the_study_or_the_clip(tmp_path):
    study = write_study(
        tmp_path, clips=("a", "b"), targets_table=TARGETS.replace("a,0", "cat,0").replace("a,9", "b,0")
    )
    (tmp_path / "b").mkdir()
    for name in ("a.png", "b/1.png", "cat.png"):
        picture = Image.new("RGBA", (128, 96))
        picture.putpixel((5, 5), (0, 0, 0, 255))
        picture.save(tmp_path / name)
    study.write_text(
        "clips:\n- {image: a.png, duration: 1}\n- {frames: b, frame_rate: 1, background: [10, 20, 30]}\n"
        "stills: [{image: cat.png}]\ngaze: gaze.csv\ntargets: targets.csv\nbackground: Grey"
    )
    loaded = load_study(study)
    corners = [next(shown.stimulus.frames([0]))[0, 0].tolist() for shown in (*loaded.clips, *loaded.stills)]
    assert corners == [[128] * 3, [10, 20, 30], [128] * 3]
    edit_text(study, "Grey", '"#808080"')
    assert load_study(study).fingerprint == loaded.fingerprint


@pytest.mark.parametrize(
    ("colour", "message"),
    [
        ("#808080", "in quotes"),
        ("greyish", "not a colour"),
        ("[300, 0, 0]", "not a colour"),
        ("[0.5, 0.5, 0.5]", "not a colour"),
    ],
)
def test_a_background_that_is_no_colour_is_refused(study, colour, message):
    study.write_text(f"{study.read_text()}background: {colour}")
    with pytest.raises(InputError, match=message):
        load_study(study)

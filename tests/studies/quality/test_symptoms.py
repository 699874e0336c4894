"""Wrongly read gaze and targets are refused, left out or noted."""

import numpy as np
import pandas as pd
import pytest

from tests.studies.three_people import TARGETS, edit_gaze
from vitgaze.errors import InputError
from vitgaze.studies.load import load_study


def test_poor_recordings_and_people_with_none_are_left_out_by_name(study):
    def lose(gaze):
        lost = (gaze["participant"] == "7") | (gaze["participant"] == "NA") & (gaze["clip"] == "a")
        return gaze.assign(x=gaze["x"].mask(lost & (gaze["time"] > 0.19)))

    edit_gaze(study, lose)
    loaded = load_study(study)
    assert [clip.participants for clip in loaded.clips] == [("007",), ("NA", "007")]
    assert loaded.participants == ("NA", "007")
    assert {"Left out NA on a: valid on 20% of the clip.", "Left out 7: no usable recording."} < {
        *loaded.notes
    }
    assert len(load_study(study, min_valid=0.2).participants) == 3


def two_viewings_sorted_by_time(gaze):
    return pd.concat([gaze, gaze.assign(x=gaze["x"] + 20, time=gaze["time"] + 0.007)]).sort_values("time")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda g: g.assign(time=g["time"] * 1000), "Are times in ms"),
        (lambda g: g.assign(time=g["time"] / 1000), "time_unit too small"),
        (lambda g: g.assign(time=g["time"] + 5400), "does not overlap the clip in time"),
        (lambda g: g.assign(time=g["time"].round(1)), "round the times"),
        (lambda g: g.assign(duration=20), "duration in another unit"),
        (lambda g: g.assign(x=g["x"] / 128, y=g["y"] / 96), "from 0 to 1"),
        (lambda g: g.assign(x=g["x"] * 1920, y=g["y"] * 1080), "pixels rather than fractions"),
        (lambda g: g.assign(x=g["x"] - 64, y=48 - g["y"]), "origin the centre"),
        (lambda g: g.assign(x=g["x"] + 896, y=g["y"] + 492), "screen pixels"),
        (lambda g: g.assign(x=np.nan), "No recording is valid"),
    ],
)
def test_plainly_wrong_gaze_is_refused_with_its_likely_cause(study, change, cause):
    edit_gaze(study, change)
    with pytest.raises(InputError, match=cause):
        load_study(study)
    assert cause in load_study(study, strict=False).faults[0]


@pytest.mark.parametrize(
    ("column", "change", "symptom"),
    [
        ("time", lambda time: time * 1000, "slow clock"),
        ("x", lambda x: x + 900, "off frame"),
        ("y", lambda y: -y, "negative"),
    ],
)
@pytest.mark.parametrize("strict", [True, False])
def test_one_recording_with_a_grave_symptom_is_left_out_by_name(study, column, change, symptom, strict):
    clean = load_study(study)
    edit_gaze(study, lambda g: g.assign(**{column: g[column].mask(g["participant"] == "7", change)}))
    loaded = load_study(study, strict=strict)
    assert loaded.participants == ("NA", "007")
    np.testing.assert_equal(loaded.clips[0].gaze, clean.clips[0].gaze[:2])
    assert loaded.recordings.query("not used")["symptom"].tolist() == [symptom] * 2
    assert "Left out 7 on a, 7 on b: the gaze" in " ".join(loaded.notes)


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        (lambda g: g.assign(x=g["x"] * 1.5), "off the frame over 15%"),
        (lambda g: g.assign(time=g["time"] / 2), "covers under 80%"),
        (lambda g: g.assign(time=g["time"] * 4), "past the clip's end"),
        (lambda g: two_viewings_sorted_by_time(g.assign(x=50 + g["time"], y=40)), "two viewings"),
        (lambda g: two_viewings_sorted_by_time(g.iloc[::10].assign(duration=0.19)), "two viewings"),
        (lambda g: g.iloc[::10], "If rows are fixations"),
        (lambda g: g.assign(x=11, y=96 - 25), "upside down"),
    ],
)
def test_doubtful_gaze_is_kept_and_noted(study, change, doubt):
    edit_gaze(study, change)
    loaded = load_study(study)
    assert len(loaded.participants) == 3
    assert doubt in " ".join(loaded.notes)


@pytest.mark.parametrize(
    ("targets", "doubt"),
    [
        (TARGETS.replace(",eye,", ",Eyes,"), "'eyes'"),
        (TARGETS.replace("10.5,20", "0.1,0.2").replace("11,30.25", "0.1,0.3"), "targets of a "),
        (TARGETS.replace("10.5,20", "900,20").replace("11,30.25", "900,30"), "targets of a "),
    ],
    ids=["plural", "fractions", "screen pixels"],
)
def test_doubtful_targets_are_noted(study, targets, doubt):
    study.with_name("targets.csv").write_text(targets)
    assert doubt in " ".join(load_study(study).notes)

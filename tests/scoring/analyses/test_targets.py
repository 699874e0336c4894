"""Viewing and switching, on clips and on stills, through whole jobs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import vitgaze
from tests.scoring.tiny import QUICK, Stare, network
from tests.studies.synthetic import write_study
from vitgaze.report.figures.switching import switching, switching_frames
from vitgaze.results.schema import VIEWER
from vitgaze.studies.study import Segment


def segmented(folder, scale=1):
    """Two faces in frames 0 to 5, one after; p1 and p2 turn from left to right at frame 3, p3 never does."""
    left, right = (20 * scale, 40 * scale), (100 * scale, 40 * scale)
    rows = [("a", frame, "ann", "nose", "nose", *left) for frame in range(10)]
    rows += [("a", frame, "bob", "eye", "eye", *right) for frame in range(6)]
    turns = {"p1": 15, "p2": 15, "p3": 50}
    gaze = [
        (name, "a", sample / 50, *np.add(left if sample < turn else right, (0, 3 * scale * number)))
        for number, (name, turn) in enumerate(turns.items())
        for sample in range(50)
    ]
    gaze = pd.DataFrame(gaze, columns=["participant", "clip", "time", "x", "y"])
    path = write_study(folder, size=(128 * scale, 96 * scale), gaze=gaze, targets="targets.csv")
    columns = ["clip", "frame", "person", "target", "part", "x", "y"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "targets.csv", index=False)
    study = vitgaze.load_study(path)
    return replace(
        study, clips=(replace(study.clips[0], segments=(Segment("007", 0, 5), Segment("solo", 6, 9))),)
    )


def proportions(table, name):
    return table[table["name"] == name].set_index("part")["proportion"].round(6).to_dict()


def test_viewing_on_clips_and_on_named_segments(tmp_path):
    study, options = segmented(tmp_path), QUICK | {"frame_step": 1}
    whole = vitgaze.analyse(study, [Stare("at bob", (100, 40))], **options).tables
    assert proportions(whole["viewing"], "p1") == {"nose": 0.3, "eye": 0.5, "face": 0.8}
    assert proportions(whole["viewing"], "at bob") == {"nose": 0, "eye": 1, "face": 1}
    assert proportions(whole["viewing_by_segment"].query("segment == 'solo'"), "p1") == {"nose": 0, "face": 0}

    study = replace(study, face_part_segments=("007",), switching_segments=("007", "solo"))
    results = vitgaze.analyse(study, [], **options)
    assert proportions(results.tables["viewing"], "p1") == {"nose": 0.5, "eye": 0.5, "face": 1}
    assert "switching in solo" in results.manifest["skipped"]
    results.write(tmp_path / "out")
    [turn] = vitgaze.read_results(tmp_path / "out").tables["switching_crossings"].itertuples()
    assert (turn.segment, turn.cohort, turn.towards) == ("007", "everyone", "bob")
    assert 0.28 < turn.time < 0.30


def test_viewing_uses_only_scored_frames_and_ignores_resolution(tmp_path):
    options = QUICK | {"frame_step": 4}
    small, large = (vitgaze.analyse(segmented(tmp_path / str(n), n), [], **options).tables for n in (1, 3))
    assert proportions(small["viewing"], "p1") == {"nose": 0.333333, "eye": 0.5, "face": 0.833333}
    assert 0.3 < proportions(small["viewing"], "p3")["face"] < 0.9
    assert proportions(small["viewing"], "p3") == proportions(large["viewing"], "p3")


def test_a_viewer_who_missed_a_clip_is_averaged_over_the_others(demo):
    first, *others = demo.clips
    without = replace(first, participants=first.participants[1:], gaze=first.gaze[1:])
    found = [
        vitgaze.analyse(replace(demo, clips=clips), [], **QUICK) for clips in ([without, *others], others)
    ]
    missed, only = (one.tables["viewing"].query("subset == 'all'") for one in found)
    assert proportions(missed, "s01") == proportions(only, "s01")
    assert proportions(missed, "s02") != proportions(only, "s02")


def test_stills_are_measured_with_the_same_equations(job):
    centre = job.tables["viewing_stills"].query("name == 'centre' and part == 'face'")
    assert centre["proportion"].item() == pytest.approx((1 + np.exp(-0.5)) / 2)
    faces = job.tables["viewing"].query("subset == 'all' and part == 'face'")
    faces = faces.merge(job.tables["viewing_stills"], on=[*VIEWER, "part"])
    faces = faces.merge(job.tables["cluster_heads"].query("family == 'dino'")[VIEWER])
    found = job.tables["face_correlations"].query("cohort == 'dino' and selection == 'clustered'")
    assert found["r"].item() == pytest.approx(faces["proportion_x"].corr(faces["proportion_y"]))


def test_a_study_can_bring_its_own_stills(tmp_path, stills):
    (tmp_path / "targets.csv").write_text((stills / "targets.csv").read_text())
    listed = [{"image": str(stills / f"animal{n}.png")} for n in range(2)]
    study = write_study(tmp_path, targets="targets.csv", stills=listed, viewing_sigma=15)
    results = vitgaze.analyse(study, [Stare("at the first eye", (63.5, 63.5)), network(tmp_path)], **QUICK)
    found = proportions(results.tables["viewing_stills"], "at the first eye")
    assert found["face"] == pytest.approx((1 + np.exp(-2)) / 2, abs=1e-6)
    assert {"viewing", "face_correlations"} < results.manifest["skipped"].keys()


def test_frames_of_a_switching_segment_are_kept_and_drawn(tmp_path):
    study = replace(segmented(tmp_path), switching_segments=("007",))
    vitgaze.score(study, [], out=tmp_path / "out", **QUICK | {"frame_step": 1, "sample_frames": 2})
    [sheet] = switching_frames(*vitgaze.read_pools(tmp_path / "out"))
    assert sheet.title.startswith("Two faces in a, 007")
    assert sheet.numbers.query("name == 'p1'")[["frame", "x"]].to_numpy().tolist() == [[1, 20], [4, 100]]
    assert not vitgaze.analyse(study, [], **QUICK).pictures


def test_a_switching_curve_joins_its_scored_frames(demo):
    [pool] = vitgaze.read_pools(vitgaze.analyse(demo, [], **QUICK | {"frame_step": 7}))
    assert np.isfinite(switching(pool)[0].axes[0].lines[0].get_ydata()).all()

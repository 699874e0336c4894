"""Whole scoring jobs, with tiny untrained networks."""

import numpy as np
import pandas as pd
import pytest

import vitgaze
from tests.scoring.tiny import QUICK, network
from tests.studies.synthetic import write_study
from vitgaze.commands.cli import main
from vitgaze.errors import InputError
from vitgaze.results.schema import KEY, VIEWER
from vitgaze.scoring import pipeline
from vitgaze.scoring.job import analysis_classes
from vitgaze.viewers.gbvs.saliency import saliency
from vitgaze.viewers.gbvs.viewer import Gbvs


def test_every_table_and_picture_survives_the_folder(job, tmp_path):
    assert list(job.manifest["skipped"]) == ["seed_tests"]  # one method has a single seed
    job.write(tmp_path)
    read = vitgaze.read_results(tmp_path)
    assert read.tables.keys() == job.tables.keys()
    for name, table in job.tables.items():
        pd.testing.assert_frame_equal(read.tables[name], table, check_dtype=False, obj=name)
    named = {*read.tables["pictures"]["picture"], *read.tables["picture_viewers"]["map"].dropna()}
    assert named == read.pictures.keys()


def test_no_table_depends_on_the_order_of_the_analyses(demo, models, monkeypatch):
    options = QUICK | {"popout_arrays": 1, "sample_frames": 1, "clusters": {"k": 2}}
    forwards = vitgaze.analyse(demo, models[:1], **options)
    monkeypatch.setattr(pipeline, "analysis_classes", lambda: analysis_classes()[::-1])
    backwards = vitgaze.analyse(demo, models[:1], **options)
    assert list(forwards.tables) != list(backwards.tables)
    for name, table in forwards.tables.items():
        pd.testing.assert_frame_equal(backwards.tables[name], table, obj=name)


def test_a_control_names_its_model_in_a_column(job, models):
    controls = job.scores.query("kind == 'control'")
    assert set(controls["control"]) == {"centre", "ceiling", "consensus", "untrained", "shifted"}
    assert set(controls.query("control == 'shifted'")["control_of"]) == set(models)


def test_a_score_does_not_depend_on_its_company(job, long_demo, models):
    alone = vitgaze.score(long_demo, [models[2]], **QUICK).merge(job.scores, on=KEY, validate="1:1")
    assert (alone["kind"] == "vit").sum() == 3 * 18
    np.testing.assert_allclose(alone["mds_distance_x"], alone["mds_distance_y"], rtol=1e-9)


def test_sample_frames_show_the_gaze_that_was_scored(job):
    pictures = job.tables["pictures"].query("source == 'frame'")
    assert sorted(pictures["subset"]) == ["indoors", "outdoors"]
    labels = job.scanpaths.labels.reindex(columns=VIEWER).astype({"epoch": "Int64"}).reset_index()
    rows = job.tables["picture_viewers"].merge(pictures).merge(labels)
    assert len(rows) >= 2 * (3 * 5 + 7 + 1)
    scored = [job.scanpaths.points[row.clip][row.index, row.frame // 10] for row in rows.itertuples()]
    np.testing.assert_array_equal(rows[["x", "y"]], scored)


def test_gbvs_compares_each_scored_frame_with_the_one_just_before(job, demo):
    clip = demo.clips[0]
    before, frame = clip.stimulus.frames([9, 10])
    gaze = job.scanpaths.points[clip.name][job.scanpaths.labels["name"].isin(["flicker", "motion"])]
    np.testing.assert_array_equal(gaze[:, 1], saliency(frame, before, ["F", "M"]).gaze)
    assert np.isnan(gaze[0, 0]).all()


def test_a_channel_that_never_sees_anything_has_no_score_and_says_so(demo):
    results = vitgaze.analyse(demo, [Gbvs({"flicker": "F"})], **QUICK | {"frame_step": 20})
    assert results.scores.query("kind == 'gbvs'")["mds_distance"].isna().all()
    assert any("gbvs flicker" in note for note in results.manifest["notes"])


def test_people_alone_are_compared(demo):
    results = vitgaze.analyse(demo, [], progress=False)
    for table in ("group_tests", "viewing_tests"):
        test = results.tables[table].query("subset == 'all'").iloc[-1]
        assert (test["first"], test["second"]) == ("face watchers", "ball watchers")
        assert test["p_bonferroni"] < 0.001
    assert {"clusters", "popout", "layer_profiles"} < results.manifest["skipped"].keys()


def test_what_does_not_apply_is_skipped_with_a_reason_and_the_rest_runs(tmp_path, capsys):
    command = ["score", "gaze=custom", f"gaze.path={write_study(tmp_path)}", "logger=none", "popout_arrays=1"]
    command += ["bootstrap=0", "report=false"]
    command += ["clusters.layers={2:[2],8:[7,8]}", "clusters.only={method:[dino]}"]
    assert main([*command, f"models=[{network(tmp_path, depth=2)}]", f"out={tmp_path / 'one'}"]) == 0
    assert main([*command, "models=[]", f"out={tmp_path / 'none'}"]) == 0
    assert "Skipped" not in capsys.readouterr().out  # that list belongs in the report
    one, none = (vitgaze.read_results(tmp_path / name) for name in ("one", "none"))
    for results, analysis, reason in [
        (one, "clusters of dino", "6 heads are too few"),
        (one, "viewing", "the study has no targets"),
        (none, "group_tests", "there is a single group"),
    ]:
        assert results.manifest["skipped"][analysis].startswith(reason)
    assert {"popout", "group_tests", "layer_profiles", "pictures"} < one.tables.keys()


def test_studies_are_correlated_from_their_folders(job, long_demo, models, tmp_path):
    job.write(tmp_path / "demo")
    other = vitgaze.score(write_study(tmp_path), models[:1], out=tmp_path / "tiny", **QUICK)
    found = vitgaze.correlate_studies([tmp_path / "demo", tmp_path / "tiny"])
    found = found.query("first_subset == 'all' and second_study == 'tiny'")
    both = other.query("kind == 'vit'").merge(job.scores.query("subset == 'all'"), on=VIEWER)
    assert found["heads"].item() == 18
    assert found["r"].item() == pytest.approx(both["mds_distance_x"].corr(both["mds_distance_y"]))
    with pytest.raises(InputError, match="differ in their data or scoring settings"):
        vitgaze.correlate_studies([job, vitgaze.analyse(long_demo, [], **QUICK | {"frame_step": 7})])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"clusters": {"layers": {8: [9]}}}, "layer 9 of networks of depth 8"),
        ({"clusters": {"k": 1}}, "k=1"),
        ({"clusters": {"groups": 3}}, "'groups'"),
        ({"popout_arrays": -1}, "popout_arrays"),
        ({"images": "absent.png"}, "absent.png"),
        ({}, "'a' is 128 × 96"),
    ],
)
def test_bad_settings_are_refused(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        vitgaze.analyse(write_study(tmp_path), [] if options else ["gbvs"], **options)

"""Group effects, divergence, the tidy table and degrees, through whole jobs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import vitgaze
from tests.studies.two_groups import PEOPLE, QUICK, red_model, two_groups
from vitgaze.results.schema import typed
from vitgaze.scoring.analyses import gaze_samples
from vitgaze.scoring.analyses.groups.effects import _bits


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return two_groups(tmp_path_factory.mktemp("groups"))


@pytest.fixture(scope="module")
def results(study):
    return vitgaze.analyse(study, red_model(), **QUICK | {"sample_frames": 1}, gaze_samples=True)


def with_columns(study, **columns):
    return replace(study, participant_columns=study.participant_columns.assign(**columns))


def test_each_measure_has_its_effect_whatever_the_models(study, results):
    effects = results.tables["group_effects"].set_index("measure")
    people = results.tables["people"].groupby("group").mds_distance.mean()
    assert effects.difference["mds_distance"] == pytest.approx(people["TD"] - people["ASD"])
    assert effects.low["viewing_face"] > 0
    assert effects.difference["valid_share"] == 0
    alone = vitgaze.analyse(study, [], **QUICK).tables
    own = alone["group_effects"].set_index("measure")
    pd.testing.assert_frame_equal(own, effects.loc[own.index])
    pd.testing.assert_frame_equal(alone["divergence_periods"], results.tables["divergence_periods"])
    assert not {"pictures", "gaze_samples"} & set(alone)


def test_the_planted_second_is_found_with_its_frame(results):
    period = results.tables["divergence_periods"].iloc[0]
    assert (period.start, period.end) == pytest.approx((1, 1.9), abs=0.11)
    assert period.p < 0.01
    [picture] = results.tables["pictures"].query("source == 'divergence'").itertuples()
    assert picture.frame == round(period.peak * 10)


def test_covariates_adjust_and_those_without_one_are_left_out(study):
    age = study.participant_columns.age.mask(lambda age: age.index == PEOPLE[0])
    results = vitgaze.analyse(with_columns(study, age=age), [], **QUICK, covariates=["age", "sex"])
    effect = results.tables["group_effects"].iloc[0]
    assert effect.n_first == results.tables["divergence"].n_first.max() == 9
    assert effect.difference != pytest.approx(effect.mean_first - effect.mean_second)
    assert any("empty for 1 of the people" in note for note in results.manifest["notes"])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (None, "no further column.*Choose among age"),
        (["a"] * 10 + ["b"] * 8, "alone tell group 'TD' from 'ASD'"),
        (PEOPLE, "too many values"),
        ([np.nan] * 10 + list(range(8)), "Only 0 people of group 'TD'"),
        (["n/a", *map(str, range(17))], "mixes numbers with text, such as 'n/a'"),
    ],
)
def test_a_covariate_that_cannot_be_used_is_refused(study, values, message):
    with pytest.raises(vitgaze.InputError, match=message):
        vitgaze.analyse(with_columns(study, x=values) if values else study, [], **QUICK, covariates=["x"])


def test_correlations_are_within_groups(results):
    people = results.tables["people"].merge(
        results.tables["viewing"].query("part == 'face'")[["name", "proportion"]]
    )
    assert people.symptoms.corr(people.proportion) < -0.8
    found = results.tables["people_correlations"].query("measure == 'viewing_face' and column == 'symptoms'")
    assert list(found.group.fillna("")) == ["", "TD", "ASD"]
    centred = people[["symptoms", "proportion"]].groupby(people.group).transform(lambda one: one - one.mean())
    assert found.r.iloc[0] == pytest.approx(centred.symptoms.corr(centred.proportion))
    assert found.p.iloc[0] > 0.05


def test_further_columns_are_kept_whatever_their_names(study, tmp_path):
    awkward = with_columns(study, head=54.5, clips="many", **{"=cmd": 1.0})
    vitgaze.score(awkward, [], **QUICK, out=tmp_path)
    person = vitgaze.read_results(tmp_path).tables["people"].iloc[0]
    assert (person.participant_head, person.participant_clips, person.clips) == (54.5, "many", 1)
    assert person["participant_=cmd"] == 1
    assert person.age == pytest.approx(study.participant_columns.age.iloc[0])


def test_distances_also_come_in_degrees(results):
    for table, pixels, degrees in [
        ("scores", "mds_distance", "mds_distance_deg"),
        ("people", "left_out_distance", "left_out_distance_deg"),
        ("people_by_clip", "distance_px", "distance_deg"),
    ]:
        np.testing.assert_allclose(results.tables[table][degrees], results.tables[table][pixels] / 4)


def test_the_tidy_table_has_people_and_models_on_one_clock(study):
    results = vitgaze.analyse(study, red_model(), **QUICK, gaze_samples=True, frame_step=2)
    rows = dict(iter(results.tables["gaze_samples"].groupby("name")))
    assert set(rows) == {*PEOPLE, "red"}
    person, model = rows[PEOPLE[3]], rows["red"]
    assert list(person.time) == list(model.time)
    assert set(person.frame) == set(range(0, 30, 2))
    np.testing.assert_array_equal(
        person[["x", "y"]], study.clips[0].gaze[3, (person.time * 50).round().astype(int)]
    )
    np.testing.assert_array_equal(model[["x", "y"]], results.scanpaths.points["a"][0, model.frame // 2])
    np.testing.assert_allclose(person.x_deg, (person.x - 63.5) / 4)


def test_too_long_a_tidy_table_is_refused(study, monkeypatch):
    monkeypatch.setattr(gaze_samples, "MAX_ROWS", 1000)
    with pytest.raises(vitgaze.InputError, match="Raise `frame_step`"):
        vitgaze.analyse(study, [], **QUICK, gaze_samples=True)


def test_a_group_that_is_only_tracked_worse_has_no_effect_at_equal_loss(study, results):
    assert "mds_distance_equal_loss" not in set(results.tables["group_effects"].measure)
    # Everyone is scattered at first, and one group is lost once gaze has settled.
    [clip] = study.clips
    spread = np.where(np.arange(150) < 70, 20, 2)[:, None]
    gaze = (50 + spread * np.random.default_rng(0).normal(size=clip.gaze.shape)).astype(np.float32)
    gaze[10:, 70:] = np.nan
    tables = vitgaze.analyse(replace(study, clips=(replace(clip, gaze=gaze),)), [], **QUICK).tables
    p = tables["group_effects"].set_index("measure").p
    assert p["mds_distance"] < 0.001
    assert p["mds_distance_equal_loss"] > 0.05
    assert tables["divergence_periods"].p.min() > 0.05


def test_each_models_bits_are_compared_between_the_groups(study):
    [clip] = study.clips
    study = replace(study, clips=(clip, replace(clip, name="b")))  # one is too short for information gain

    def at_the_face(image):
        rows, columns = np.indices(image.shape[:2])
        return np.exp(-((rows - 40) ** 2 + (columns - 40) ** 2) / 200)

    tables = vitgaze.analyse(study, vitgaze.Saliency("face", at_the_face), **QUICK).tables
    effects = tables["group_effects"].set_index("measure")
    assert list(effects.filter(like="bits", axis=0).index) == ["bits_best_face", "bits_all_face"]
    means = (
        tables["information_by_person"]
        .query("name == 'face' and maps == 'best'")
        .groupby("group")
        .bits.mean()
    )
    assert effects.difference["bits_best_face"] == pytest.approx(means["TD"] - means["ASD"])


def test_snapshots_of_one_run_are_separate_measures():
    table = pd.DataFrame({"kind": "vit", "name": ["a", "a", "b"], "epoch": [1, 2, None], "participant": "p"})
    found = _bits(typed(table.assign(subset="all", maps="all", bits=1.0)))
    assert [name for _, name, _ in found] == ["bits_all_a_epoch1", "bits_all_a_epoch2", "bits_all_b"]


def test_every_two_groups_are_compared_in_every_genre_though_some_saw_other_clips(study):
    [clip] = study.clips
    groups = dict(zip(PEOPLE, [*"aaaaabbbbbcccccdd", None], strict=True))
    first = replace(clip, genre="talk", participants=clip.participants[:11], gaze=clip.gaze[:11])
    second = replace(clip, name="b", genre="walk", participants=clip.participants[5:], gaze=clip.gaze[5:])
    mixed = replace(study, clips=(first, second), groups=groups, reference_group=None)
    tables = vitgaze.analyse(mixed, [], **QUICK, covariates=["age"]).tables
    effects = tables["group_effects"].query("measure == 'mds_distance'")
    found = effects["first"] + effects["second"] + " " + effects.subset
    assert list(found) == ["ab all", "ab talk", "ac all", "bc all", "bc walk"]
    assert set(tables["divergence"]["first"] + tables["divergence"]["second"]) == {"ab", "bc"}
    assert "mds_distance_deg" not in tables["scores"]

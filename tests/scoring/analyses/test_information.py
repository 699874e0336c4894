"""Information gain in whole jobs, on studies whose people follow a white square."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import vitgaze
from tests.scoring.squares import OPTIONS, blind, bright, half_bright, write_square_study
from tests.scoring.tiny import network
from vitgaze.scoring.human_space import fit_space
from vitgaze.scoring.information import moments
from vitgaze.viewers.heads import Heads

MODELS = [vitgaze.Saliency(function.__name__, function) for function in (bright, half_bright, blind)]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    return vitgaze.load_study(write_square_study(tmp_path_factory.mktemp("videos"), clips=8))


@pytest.fixture(scope="module")
def job(videos):
    return vitgaze.analyse(videos, MODELS, **OPTIONS | {"bootstrap": 20, "map_metrics": True})


def bits(results):
    table = results.tables["information"].query("subset == 'all' and maps != 'all'")
    return (
        pd.concat([table, results.tables["information"].query("maps.isna()")])
        .drop_duplicates("name")
        .set_index("name")
    )


def test_a_model_that_sees_the_square_explains_most_and_its_controls_nothing(job):
    found = bits(job)
    assert found.low["bright"] > found.high["half_bright"] > found.low["half_bright"] > 0
    assert found.high[["blind", "shifted bright"]].max() < 0.2 * found.bits["bright"]
    assert found.explained["bright"] == pytest.approx(found.bits["bright"] / found.bits["ceiling"])
    assert found.control_of["shifted bright"] == "bright"


def test_the_tables_by_clip_and_person_average_to_the_studys_bits(job):
    whole = bits(job).loc["bright"]
    by_clip, by_person = (
        job.tables[name].query("name == 'bright' and maps == 'best'").bits
        for name in ("information_by_clip", "information_by_person")
    )
    assert (len(by_clip), len(by_person)) == (8, 8)
    assert [whole.bits, whole.bits] == pytest.approx([by_clip.mean(), by_person.mean()])
    assert [whole.low, whole.high] == pytest.approx(stats.ttest_1samp(by_clip, 0).confidence_interval())


def test_differences_are_paired_over_clips_in_both_measures(job):
    pairs = job.tables["differences"].query("first == 'bright' or second == 'bright'")
    by_clip = (
        job.tables["information_by_clip"]
        .query("maps == 'all'")
        .pivot(index="clip", columns="name", values="bits")
    )
    in_bits = pairs.query("maps == 'all' and second == 'half_bright'").iloc[0]
    expected = stats.ttest_rel(by_clip["bright"], by_clip["half_bright"])
    assert [in_bits.low, in_bits.high, in_bits.p] == pytest.approx(
        [*expected.confidence_interval(), expected.pvalue]
    )
    assert in_bits.p <= in_bits.p_holm <= 3 * in_bits.p

    distance = pairs.query("measure == 'mds_distance' and second == 'blind'").iloc[0]
    held_out = job.tables["leaderboard"].set_index("name").held_out
    assert distance.difference == pytest.approx(held_out["bright"] - held_out["blind"])
    assert distance.high < 0


def test_the_consensus_beats_the_centre_where_people_agree(job):
    consensus = job.tables["leaderboard"].set_index("name").loc["consensus"]
    assert consensus.minus_centre_high < 0
    assert consensus.held_out == pytest.approx(
        job.scores.query("name == 'consensus'").mds_distance.item(), rel=1e-3
    )


def test_map_metrics_are_held_out_beside_the_centre_and_the_ceiling(job):
    table = job.tables["map_leaderboard"].set_index(["metric", "name"])
    assert table.low["nss", "bright"] > table.high["nss", "centre"]
    assert table.low["auc", "ceiling"] > table.high["auc", "centre"]
    assert table.high["kl", "bright"] < table.low["kl", "blind"]


@pytest.mark.parametrize("layout", [{"clips": 1, "frames": 60}, {"clips": 12, "stills": True}])
def test_one_clip_is_cut_into_blocks_and_stills_count_from_their_first_saccade(tmp_path, layout):
    results = vitgaze.analyse(write_square_study(tmp_path, **layout), MODELS[:1], **OPTIONS)
    by_clip = results.tables["information_by_clip"].query("name == 'bright' and maps == 'best'")
    assert by_clip.block.dropna().tolist() == ([] if "stills" in layout else list(range(1, 11)))
    # On stills everyone starts on a cross, which would cost the model bits if it counted.
    assert bits(results).low["bright"] > 3


def test_a_study_too_short_to_fit_on_gets_no_bits(tmp_path):
    results = vitgaze.analyse(write_square_study(tmp_path, clips=2), MODELS[:1], **OPTIONS)
    assert "ten stills" in results.manifest["skipped"]["information"]


def test_a_long_study_is_thinned_within_every_clip(videos, monkeypatch):
    assert [own.tolist() for own in moments.choose_moments(fit_space(videos)).frames.values()] == [
        [5, 10, 15, 20]
    ] * 8
    monkeypatch.setattr(moments, "MOST_MOMENTS", 16)
    assert [own.tolist() for own in moments.choose_moments(fit_space(videos)).frames.values()] == [
        [10, 20]
    ] * 8


def test_a_frame_is_computed_once_and_a_second_run_computes_none(videos, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    seen, attention, model = [], Heads.attention, network(tmp_path, depth=2)
    monkeypatch.setattr(
        Heads,
        "attention",
        lambda self, frames: seen.extend(frames.ids or frames.images) or attention(self, frames),
    )
    first = vitgaze.analyse(videos, model, **OPTIONS | {"untrained": False})
    assert sorted(seen) == sorted({*seen})
    assert [where.frame for where in seen if where.clip == "c0"] == [0, 5, 10, 15, 20]
    assert first.scanpaths.frames_of("c0").tolist() == [0, 5, 10, 15, 20]
    assert len(first.tables["information_by_head"]) == 12
    assert first.tables["information_by_layer"].layer.tolist() == [1, 2]

    everything = OPTIONS | {"untrained": False, "popout_arrays": 1, "sample_frames": 1}
    vitgaze.analyse(videos, model, **everything)
    seen.clear()
    second = vitgaze.analyse(videos, model, **everything)
    for fits in tmp_path.glob("cache/vitgaze/scanpaths/fits-*"):  # as if the gaze had changed
        fits.unlink()
    refitted = vitgaze.analyse(videos, model, **everything)
    assert not seen
    for results in (second, refitted):
        pd.testing.assert_frame_equal(results.tables["information"], first.tables["information"])


def test_the_cache_stays_within_its_limit(videos, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    vitgaze.analyse(videos, network(tmp_path, depth=2), cache_gigabytes=3e-4, **OPTIONS)
    assert 1e5 < sum(file.stat().st_size for file in tmp_path.glob("vitgaze/scanpaths/*")) <= 3e5


def test_bits_do_not_depend_on_the_scored_frames(videos, job):
    other = vitgaze.analyse(videos, MODELS[:1], **OPTIONS | {"frames_per_second": None, "frame_step": 7})
    np.testing.assert_array_equal(bits(other).bits["bright"], bits(job).bits["bright"])
    with pytest.raises(vitgaze.InputError, match="not both"):
        vitgaze.analyse(videos, [], frame_step=2, frames_per_second=2)

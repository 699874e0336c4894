import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import vitgaze
from tests.scoring.squares import blind, bright, write_square_study
from tests.scoring.tiny import network
from vitgaze.commands.cli import main
from vitgaze.comparison import table
from vitgaze.comparison.job import BENCHMARKS, FIXED
from vitgaze.report.overview import overview

BRIGHT, BLIND = (vitgaze.Saliency(function.__name__, function) for function in (bright, blind))
QUICK = {"progress": False, "bootstrap": 10}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """A study, a network, and a table that holds that network and a saliency model."""
    folder = tmp_path_factory.mktemp("measured")
    study, model = write_square_study(folder / "study", clips=6, frames=15), network(folder, depth=1)
    vitgaze.compare([model, BLIND], study, save_to=folder / "table", **QUICK)
    return study, model, folder / "table"


def pairs(results):
    """Each difference, with its two models in alphabetical order."""
    rows = results.tables["differences"].fillna({"maps": ""})
    swapped = rows["first"] > rows["second"]
    names = [tuple(sorted(pair)) for pair in zip(rows["first"], rows["second"], strict=True)]
    rows = rows.assign(pair=names, difference=rows.difference.mask(swapped, -rows.difference))
    return rows.set_index(["measure", "maps", "pair"])[["difference", "p_holm"]].sort_index()


def test_a_model_is_placed_among_measured_ones_as_if_they_were_scored_together(measured):
    study, model, folder = measured
    placed = vitgaze.compare([BRIGHT], study, table=folder, **QUICK)["squares"]
    together = vitgaze.compare([BRIGHT, model, BLIND], study, table=None, **QUICK)["squares"]
    assert len(pairs(placed)) == 9
    pd.testing.assert_frame_equal(pairs(placed), pairs(together), atol=1e-3)
    overviews = [overview(*vitgaze.read_pools(results)) for results in (placed, together)]
    pd.testing.assert_frame_equal(*overviews, atol=1e-4)
    earlier = placed.tables["leaderboard"].query("measured == 'earlier'")
    assert set(earlier.name) == {model, "blind"}


def test_a_measured_model_looks_the_same_whatever_its_rank(measured):
    study, _, folder = measured
    results = vitgaze.compare([], study, table=folder, **QUICK)["squares"]
    board = results.tables["leaderboard"]
    networks = pd.concat(
        [board.query("kind == 'vit'").assign(name=name, variant=name, seed=None) for name in "ab"]
    )
    styles = []
    for ranked in (networks, networks[::-1]):
        [pool] = vitgaze.read_pools(replace(results, tables=results.tables | {"leaderboard": ranked}))
        styles.append([pool.style_of("vit", cohort) for cohort in sorted(pool.leaderboard["cohort"])])
    assert styles[0] == styles[1]
    assert styles[0][0].marker != styles[0][1].marker


@pytest.mark.parametrize("change", ["gaze", "settings", "method", "resamples"])
def test_the_table_is_not_used_where_anything_differs(measured, tmp_path, monkeypatch, change):
    study, _, folder = measured
    if change == "gaze":
        study = write_square_study(tmp_path, clips=6, frames=15, seed=1)
    elif change == "method":
        monkeypatch.setattr(table, "METHOD_VERSION", table.METHOD_VERSION + 1)
    elif change == "resamples":  # as if NumPy drew other numbers from the same seeds
        generator = np.random.default_rng
        monkeypatch.setattr(np.random, "default_rng", lambda seed: generator(seed + 1))
    # Another NumPy would not find this one's resamples in the cache.
    options = QUICK | {"settings": {"bootstrap": 5}, "resamples": {"cache": False}}.get(change, {})
    results = vitgaze.compare([BRIGHT], study, table=folder, **options)["squares"]
    assert "blind" not in set(results.tables["leaderboard"].name) | set(results.tables["information"].name)
    assert results.manifest["notes"][-1].startswith("The table of measured models is not used")


def test_the_command_prints_a_table_for_each_study_and_writes_one_report(tmp_path, capsys):
    studies = [
        write_square_study(tmp_path / name, 10, stills=True, people=4, name=name) for name in ("one", "two")
    ]
    command = [
        "compare",
        f"studies=[{studies[0]},{studies[1]}]",
        f"table={tmp_path}",
        f"save_to={tmp_path}/table",
    ]
    assert (
        main(
            [
                *command[:2],
                "models=[tests.scoring.squares:bright]",
                *command[3:],
                "report=false",
                f"out={tmp_path}/a",
            ]
        )
        == 0
    )
    capsys.readouterr()
    assert main([*command[:2], f"table={tmp_path}/table", f"out={tmp_path}/b"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("\ntests.scoring.squares:bright ") == 2
    assert (tmp_path / "b/report.html").read_text(encoding="utf-8").count('class="overview"') == 2
    assert vitgaze.read_results(tmp_path / "b/two").manifest["scoring"].items() >= FIXED.items()


def test_the_fixed_settings_cannot_be_changed(measured):
    with pytest.raises(vitgaze.InputError, match="fixes max_pixels"):
        vitgaze.compare([], measured[0], max_pixels=1000)


@pytest.mark.parametrize("study", BENCHMARKS)
def test_the_shipped_table_is_of_todays_method(study):
    about = json.loads((table.SHIPPED / study / table.ABOUT).read_bytes())
    assert about["method_version"] == table.METHOD_VERSION
    assert about["scoring"].items() >= FIXED.items()


@pytest.mark.parametrize("study", BENCHMARKS)
def test_the_shipped_bits_agree_with_the_reference(study, shared):
    ours = table._read(table.SHIPPED / study, study)["information_by_clip"]
    ours = ours.assign(series=(ours.name + " " + ours.maps).fillna(ours.name))
    ours = ours.pivot(index="clip", columns="series", values="bits")
    expected = pd.read_csv(
        shared / f"reference/information/{study}_by_clip.csv", dtype={"clip": str}
    ).set_index("clip")
    for series in expected:
        assert ours[series].mean() == pytest.approx(expected[series].mean(), abs=0.03), series
        assert ours[series].corr(expected[series]) > 0.99, series

"""The paper's own results through our figures. What is checked is what was drawn."""

import numpy as np
import pytest

from tests.report.published import published
from vitgaze.report.figures.correlations import correlations
from vitgaze.report.figures.groups import groups
from vitgaze.report.figures.layers import layers
from vitgaze.report.figures.mds_plane import mds_plane
from vitgaze.report.pool import read_pools

VARIANTS = [f"{method}_{depth}" for method in ("dino", "supervised") for depth in (4, 8, 12)]


@pytest.fixture(scope="module")
def pools(shared):
    return read_pools(published(shared))


def test_2a_has_dino_near_the_centre_and_the_rest_outside(pools):
    [plate] = mds_plane(pools[0])
    labels = [text.get_text() for text in plate.legends[0].texts]
    drawn = dict(zip(labels, (points.get_offsets() for points in plate.axes[0].collections), strict=True))
    assert [len(drawn[name]) for name in ["everyone", "gbvs", *VARIANTS]] == [104, 7, *[6] * 6]
    radius = {name: np.median(np.hypot(*np.asarray(points).T)) for name, points in drawn.items()}
    assert max(radius[name] for name in VARIANTS[:3]) < min(radius[name] for name in [*VARIANTS[3:], "gbvs"])


def test_2b_has_the_papers_medians_and_tests(pools):
    [plate] = groups(pools[0])
    [axes] = plate.axes
    bars = [line.get_xdata()[0] for line in axes.lines if len(line.get_xdata()) == 2]
    medians = dict(zip((label.get_text() for label in axes.get_yticklabels()), bars, strict=True))
    assert [medians[name] for name in VARIANTS] == pytest.approx(
        [94.2, 74.8, 62.6, 166.5, 155.7, 147.6], abs=0.05
    )
    [band] = axes.patches
    people = pools[0].scores.query("kind == 'human'").mds_distance
    assert [band.get_x(), band.get_x() + band.get_width()] == pytest.approx(np.percentile(people, [25, 75]))
    tests = plate.tables["Tests"].query("family == 'methods' and first in @VARIANTS and second in @VARIANTS")
    assert 9 * tests.p.max() == pytest.approx(7.407e-6, rel=1e-3)


def test_3d_has_the_papers_correlations(pools):
    [plate] = correlations(pools)
    axes = plate.axes[0]
    columns = [[label.get_text() for label in axes.get_xticklabels()].index(name) for name in VARIANTS]
    rows = dict(
        zip((label.get_text() for label in axes.get_yticklabels()), axes.images[0].get_array(), strict=True)
    )
    expected = {
        "drama": [0.931, 0.961, 0.943, 0.911, 0.937, 0.926],
        "animation": [0.904, 0.949, 0.898, 0.921, 0.912, 0.883],
        "nature": [0.912, 0.908, 0.886, 0.890, 0.845, 0.791],
    }
    for genre, values in expected.items():
        assert list(rows[f"N2010\nand CW2019, {genre}"][columns]) == pytest.approx(values, abs=6e-4)


def test_4a_marks_layer_9_of_the_deepest_dino(pools):
    [plate] = layers(pools[0])
    [axes] = [axes for axes in plate.axes if axes.get_title() == "dino_12"]
    medians, lowest = axes.lines
    assert list(lowest.get_xdata()) == [9]
    assert np.argmin(medians.get_ydata()) == 8
    assert len(axes.collections[0].get_offsets()) == 6 * 72

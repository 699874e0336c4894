import numpy as np
import pytest

from benchmarks import literal
from vitgaze.analysis.distance import (
    distances_between,
    fill_unknown_pairs,
    mean_over_clips,
    median_between_people,
    median_distances,
)


def gappy(rng, count, samples, missing):
    paths = rng.uniform(-50, 800, (count, samples, 2)).astype(np.float32)
    paths[rng.random((count, samples)) < missing] = np.nan
    return paths


@pytest.mark.filterwarnings("ignore:All-NaN slice")
@pytest.mark.parametrize("samples", [1, 2, 7, 64, 1001, 70_000])
@pytest.mark.parametrize("missing", [0, 0.4])
def test_equals_nanmedian_of_norms(samples, missing):
    rng = np.random.default_rng(samples)
    scanpaths, people = gappy(rng, 5, samples, missing), gappy(rng, 6, samples, 0.3)
    people[0] = np.nan
    np.testing.assert_allclose(
        median_distances(scanpaths, people), literal.distances(scanpaths, people), 1e-6
    )


@pytest.mark.parametrize(("count", "samples"), [(1, 5), (9, 40), (30, 10_000)])
def test_measuring_each_pair_once_changes_nothing(count, samples):
    people = gappy(np.random.default_rng(count), count, samples, 0.3)
    people[count // 2] = np.nan
    np.testing.assert_array_equal(distances_between(people), median_distances(people, people))


def test_a_frame_counts_for_as_long_as_it_is_on_screen():
    frames = np.array([[[3, 4], [30, 40]]], np.float32)
    person = np.zeros((1, 5, 2), np.float32)
    assert median_distances(frames, person, np.array([0, 0, 0, 1, 1])) == 5
    assert median_distances(frames, person, np.array([0, 0, 1, 1, 1])) == 50


def test_clips_are_averaged_where_known():
    first = np.ix_([0, 1], [0, 1]), np.array([[0, 2], [2, 0]])
    second = np.ix_([0, 1, 2], [0, 1, 2]), np.array([[0, 4, np.nan], [4, 0, 5], [np.nan, 5, 0]])
    mean = mean_over_clips((3, 3), [first, second])
    np.testing.assert_array_equal(mean, [[0, 3, np.nan], [3, 0, 5], [np.nan, 5, 0]])
    assert median_between_people(mean) == 4
    assert fill_unknown_pairs(mean)[0, 2] == (1.5 + 2.5) / 2  # each median counts the diagonal's zero

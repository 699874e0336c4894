import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from benchmarks import literal
from vitgaze.analysis import mds
from vitgaze.analysis.mds import metric_mds
from vitgaze.analysis.placement import place


def noisy_distances(rng, people):
    points = rng.normal(size=(people, 40)) * rng.lognormal(0, 0.4, (people, 1)) / np.arange(1, 41) ** 0.5
    noise = rng.uniform(0.95, 1.05, (people, people))
    return cdist(points, points) * (noise + noise.T) / 2, points


@pytest.mark.parametrize("people", [3, 4, 20])
def test_euclidean_distances_come_back_on_principal_axes_about_the_median(people):
    truth = np.random.default_rng(people).normal(size=(people, 5))
    points = metric_mds(cdist(truth, truth))
    assert points.shape == (people, 32)
    np.testing.assert_allclose(cdist(points, points), cdist(truth, truth), atol=1e-9)
    np.testing.assert_allclose(np.median(points, axis=0), 0, atol=1e-12)
    covariance = np.cov(points.T)
    np.testing.assert_allclose(covariance, np.diag(np.sort(covariance.diagonal())[::-1]), atol=1e-9)


def test_the_fit_is_converged_and_independent_of_unit_and_order():
    rng = np.random.default_rng(0)
    distances, _ = noisy_distances(rng, 50)
    points, order = metric_mds(distances), rng.permutation(50)
    scores = np.linalg.norm(points, axis=1)
    other = np.linalg.norm(metric_mds(1e4 * distances[np.ix_(order, order)]), axis=1)
    np.testing.assert_allclose(other, 1e4 * scores[order], rtol=1e-3)
    ratio = distances / (cdist(points, points) + np.eye(50))
    guttman = (ratio.sum(1, keepdims=True) * points - ratio @ points) / 50
    np.testing.assert_allclose(guttman, points - points.mean(0), atol=1e-5)


def test_the_fit_is_the_same_from_a_few_rows_at_a_time(monkeypatch):
    distances, _ = noisy_distances(np.random.default_rng(1), 50)
    whole = metric_mds(distances, 3)
    monkeypatch.setattr(mds, "PAIRS_AT_ONCE", 7 * 50)
    np.testing.assert_allclose(metric_mds(distances, 3), whole, atol=1e-4)


def test_identical_people_share_a_point():
    assert not metric_mds(np.zeros((3, 3))).any()
    points = metric_mds(np.array([[0, 0, 2.0], [0, 0, 2], [2, 2, 0]]))
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), [0, 0, 2], atol=1e-9)


def test_a_newcomer_leaves_the_plane_of_three_people():
    people = np.pad([[2.0, 0], [-2, 0], [0, 1]], ((0, 0), (0, 30)))
    newcomer = np.r_[0.3, 0.2, 5, np.zeros(29)][None]
    placed = place(people, cdist(newcomer, people))
    assert np.linalg.norm(placed) == pytest.approx(np.linalg.norm(newcomer), rel=1e-6)


@pytest.mark.parametrize(("people", "dimensions"), [(5, 32), (70, 32), (70, 2)])
def test_placement_is_never_worse_than_scipy_from_ten_starts(people, dimensions):
    rng = np.random.default_rng(people + dimensions)
    distances, truth = noisy_distances(rng, people)
    landmarks = metric_mds(distances, dimensions)
    wanted = cdist(rng.normal(size=(6, 40)) * np.geomspace(0.05, 3, 6)[:, None], truth)
    for point, row in zip(place(landmarks, wanted), wanted, strict=True):
        ours, theirs = ((cdist([point, literal.placement(landmarks, row)], landmarks) - row) ** 2).sum(1)
        assert ours <= theirs * (1 + 1e-7) + 1e-12


def test_unknown_distances_are_left_out_and_too_few_give_no_position():
    rng = np.random.default_rng(1)
    landmarks, newcomer = rng.normal(size=(10, 2)), rng.normal(size=(1, 2))
    wanted = cdist(newcomer, landmarks).repeat(2, axis=0)
    wanted[0, :4] = wanted[1, :8] = np.nan
    placed = place(landmarks, wanted)
    np.testing.assert_allclose(placed[0], newcomer[0], atol=1e-6)
    assert np.isnan(placed[1]).all()


@pytest.mark.parametrize("study", ["n2010", "cw2019_drama", "cw2019_animation", "cw2019_nature"])
def test_published_distances_come_back(shared, study):
    table = pd.read_csv(shared / f"reference/paper/{study}.csv")
    published = np.load(shared / f"reference/paper/{study}_32d.npy").astype(float)
    human = (table.kind == "human").to_numpy()
    people = metric_mds(cdist(published[human], published[human]))
    models = place(people, cdist(published[~human], published[human]))
    np.testing.assert_allclose(np.linalg.norm(people, axis=1), table.mds_distance[human], rtol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(models, axis=1), table.mds_distance[~human], rtol=1e-3)

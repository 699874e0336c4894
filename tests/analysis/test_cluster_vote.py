import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

from vitgaze.analysis.cluster_vote import vote_on_clusters
from vitgaze.errors import InputError

CASES = ["iris", "blobs4_2d", "blobs_outliers_5d", "attention_144x128", "attention_144x128_overlapping"]


def blobs(k, seed, size=15, dimensions=6):
    truth = np.repeat(np.arange(k), size)
    data = 12 * np.eye(dimensions)[truth] + np.random.default_rng(seed).normal(size=(k * size, dimensions))
    return data - data.mean(axis=0), cdist(data, data), truth + 1


@pytest.mark.parametrize("case", CASES)
def test_matches_nbclust(shared, case):
    folder = shared / "reference/nbclust" / case
    vote = vote_on_clusters(*(np.loadtxt(folder / name, delimiter=",") for name in ("data.csv", "diss.csv")))
    expected = json.loads((folder / "result.json").read_text())
    proposals = {name: k for name, k in expected["proposed_k"].items() if name not in ("Hubert", "Dindex")}
    assert {name: None if pd.isna(k) else k for name, k in vote.proposals.items()} == proposals
    assert {str(k): n for k, n in vote.votes.items()} == expected["votes_per_k"]
    assert vote.k == expected["majority_k"]
    np.testing.assert_array_equal(vote.labels, np.loadtxt(folder / "best_partition.csv"))
    indices = pd.read_csv(folder / "all_index.csv")
    indices = indices.rename(columns={"Pseudot2": "PseudoT2", "Ptbiserial": "PtBiserial"})
    for name in proposals:
        np.testing.assert_allclose(vote.indices[name], indices[name], rtol=1e-8, err_msg=name)


@pytest.mark.parametrize("k", [3, 4, 5])
def test_finds_planted_clusters(k):
    data, distances, truth = blobs(k, seed=k)
    vote = vote_on_clusters(data, distances)
    assert vote.k == k
    assert len(vote.proposals) == 24
    np.testing.assert_array_equal(vote.labels, truth)
    assert vote.indices.CH[k] == pytest.approx(metrics.calinski_harabasz_score(data, truth))
    assert vote.indices.Silhouette[k] == pytest.approx(metrics.silhouette_score(data, truth))


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_determinants_beyond_floating_point_still_vote(scale):
    data, distances, _ = blobs(4, seed=0, dimensions=40)
    plain, scaled = (vote_on_clusters(data * factor, distances).proposals for factor in (1, scale))
    assert list(scaled[["Scott", "Marriot"]]) == list(plain[["Scott", "Marriot"]].astype(int))


def test_a_singular_scatter_matrix_silences_only_the_indices_that_invert_it():
    data, distances, _ = blobs(3, seed=0, size=6, dimensions=12)
    vote = vote_on_clusters(data, distances)
    assert vote.proposals[["Scott", "Marriot", "Friedman"]].isna().all()
    assert vote.k == 3


def test_bad_input_is_named():
    data, distances, _ = blobs(3, seed=0)
    for arguments, cause in [
        ((data[:5], distances), r"\(5, 6\)"),
        ((data * np.nan, distances), "finite"),
        ((data, np.triu(distances)), "symmetric"),
        ((data, 0 * distances), "zero"),
        ((data[:11], distances[:11, :11]), "needs 12 points"),
        ((data, distances, 1), "k_min"),
    ]:
        with pytest.raises(InputError, match=cause):
            vote_on_clusters(*arguments)

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from vitgaze.analysis.clusters import HeadProducts, cluster_heads, clusters_by_depth, select_layers
from vitgaze.errors import InputError


def planted(truth, noise=0.3):
    """Frames of two sizes, in which the heads of one kind share a map."""
    rng = np.random.default_rng(0)
    patches = [48] * 5 + [20] * 3
    frames = [rng.random((3, n))[truth] ** 4 + noise * rng.random((len(truth), n)) for n in patches]
    products = HeadProducts(len(truth))
    for maps in frames:
        products.add(maps @ maps.T)
    return frames, products


def test_running_products_equal_the_analysis_of_stored_maps():
    frames, products = planted(np.arange(30) % 3)
    chosen = np.arange(29, 5, -2)
    cosine = np.mean([cdist(maps[chosen], maps[chosen], "cosine") for maps in frames], axis=0)
    np.testing.assert_allclose(products.distances(chosen), cosine, atol=1e-12)
    scores = PCA(7, svd_solver="full").fit_transform(np.hstack(frames)[chosen])
    np.testing.assert_allclose(np.abs(products.components(chosen, 7)), np.abs(scores), atol=1e-9)


def test_clusters_are_found_and_named_by_median_distance():
    truth = np.repeat([0, 1, 2], [20, 12, 8])
    heads = pd.DataFrame({"mds_distance": np.array([2.0, 3, 1])[truth], "depth": [4, 8] * 20})
    heads.loc[39, "mds_distance"] = 100  # a mean would be misled
    found = cluster_heads(heads.iloc[:1:-1], planted(truth)[1])
    assert list(found.heads["cluster"].sort_index()) == list(np.array(["G2", "G3", "G1"])[truth[2:]])
    assert found.vote.proposals[["Scott", "Marriot", "Friedman"]].notna().all()
    sizes = clusters_by_depth(found.heads)
    assert list(sizes["heads"]) == [4, 4, 9, 9, 6, 6]
    assert list(sizes["cluster_median"]) == [1, 1, 2, 2, 3, 3]
    assert cluster_heads(heads, planted(truth)[1], k=5).heads["cluster"].nunique() == 5


def test_exact_copies_of_a_head_stay_together():
    truth = np.arange(15) % 3
    found = cluster_heads(pd.DataFrame({"mds_distance": truth}), planted(truth, noise=0)[1], k=3)
    assert list(found.heads["cluster"]) == ["G1", "G2", "G3"] * 5


@pytest.mark.parametrize(
    ("truth", "cause"), [(np.arange(11) % 3, "11 heads are too few"), ([0] * 12, "same")]
)
def test_what_cannot_be_clustered_is_refused(truth, cause):
    with pytest.raises(InputError, match=cause):
        cluster_heads(pd.DataFrame({"mds_distance": truth}), planted(truth, noise=0)[1])


def test_the_best_two_layers_are_adjacent_and_chosen_at_each_depth():
    medians = {5: [1, 9, 3, 4, 9], 3: [2, 2, 7], 1: [5]}
    rows = [
        (d, layer, m + e) for d in medians for layer, m in enumerate(medians[d], 1) for e in (-1, 0, layer**3)
    ]
    heads = pd.DataFrame(rows, columns=["depth", "layer", "mds_distance"])

    def chosen(layers):
        return select_layers(heads, layers).groupby("depth")["layer"].agg(set).to_dict()

    assert chosen("best") == {5: {3, 4}, 3: {1, 2}, 1: {1}}
    assert chosen({5: [1, 5]}) == {5: {1, 5}}
    assert len(select_layers(heads, "all")) == len(heads)

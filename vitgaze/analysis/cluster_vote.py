"""How many clusters? The majority vote of NbClust's 24 indices on a Ward tree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import squareform

from vitgaze.analysis.cluster_indices import index_table
from vitgaze.errors import InputError


@dataclass(frozen=True, eq=False)
class ClusterVote:
    """The outcome of `vote_on_clusters`."""

    k: int
    labels: NDArray[np.intp]  # (n,) the tree cut at k, numbered from 1 in order of first appearance
    proposals: pd.Series  # the k that each of the 24 indices proposes; NA where it has none
    votes: pd.Series  # how many proposed each k in the range
    indices: pd.DataFrame  # each index's value at each k
    tree: NDArray[np.float64]  # SciPy's linkage matrix


def vote_on_clusters(data: ArrayLike, distances: ArrayLike, k_min: int = 2, k_max: int = 10) -> ClusterVote:
    """Choose the number of Ward clusters as R's `NbClust(data, diss, method="ward.D2", index="all")` does.

    `data` is (n, p) and `distances` is (n, n); they need not agree, and the tree uses only the
    distances. A tie goes to the smallest k. Where R would stop at a singular scatter matrix
    (n − k < p), Scott, Marriot and Friedman abstain.
    """
    points, matrix = np.asarray(data, np.float64), np.asarray(distances, np.float64)
    _check(points, matrix, k_min, k_max)
    tree = ward(squareform(matrix, checks=False))
    cuts = {k: cut(tree, k) for k in range(k_min - 1, k_max + 2)}
    indices = index_table(points, matrix, cuts)
    proposals = _propose(indices)
    votes = proposals.value_counts().reindex(indices.index, fill_value=0).astype(int).rename("votes")
    k = int(votes.idxmax())
    return ClusterVote(k, cuts[k] + 1, proposals, votes, indices, tree)


def cut(tree: NDArray[np.float64], k: int) -> NDArray[np.intp]:
    """Undo the last k − 1 merges. Labels count from 0 in order of first appearance."""
    # By the order of the merges: tied heights would give fewer than k clusters.
    order = np.arange(len(tree), dtype=np.float64)
    return pd.factorize(fcluster(tree, len(tree) - k, "monocrit", monocrit=order))[0]


def _propose(indices: pd.DataFrame) -> pd.Series:
    # Marriot's choice is the same at any scale, and this one neither overflows nor underflows.
    table = indices.assign(Marriot=np.exp(indices.LogMarriot - indices.LogMarriot.max()))
    if table.LogMarriot.isna().any():
        table[["Scott", "Marriot", "Friedman"]] = np.nan
    bend = table.diff().diff().shift(-1)
    merits = [
        table[["KL", "CH", "CCC", "Silhouette", "Ratkowsky", "PtBiserial", "Dunn"]],
        -table[["Cindex", "DB", "McClain", "SDindex", "SDbw"]],
        table[["Hartigan", "Scott", "TrCovW", "Friedman", "Ball"]].diff().abs(),
        bend[["Marriot", "TraceW"]],
        -bend[["Rubin"]],
    ]
    passes = {
        "Duda": table.Duda >= table.DudaLimit,
        "PseudoT2": table.PseudoT2 <= table.PseudoT2Limit,
        "Beale": table.BealeP >= 0.1,
        "Frey": (table.Frey < 1).set_axis(table.index - 1),
    }
    # The first of the best wins, so the first k to pass a test is the best of those that pass.
    merit = pd.concat([*merits, pd.DataFrame({name: ok.where(ok) for name, ok in passes.items()})], axis=1)
    best = merit.sort_index().astype(float).dropna(axis=1, how="all").idxmax()
    return best.reindex(merit.columns).astype("Int64").rename("k").rename_axis("index")


def _check(data: NDArray, distances: NDArray, k_min: int, k_max: int) -> None:
    if data.ndim != 2 or not data.size or distances.shape != (len(data), len(data)):
        raise InputError(
            f"Expected data (n, p) and distances (n, n), not {data.shape} and {distances.shape}."
        )
    if not (np.isfinite(data).all() and np.isfinite(distances).all()):
        raise InputError("The data and distances to cluster must be finite.")
    if (
        distances.min() < 0
        or not np.allclose(distances, distances.T)
        or not np.allclose(distances.diagonal(), 0)
    ):
        raise InputError("Distances must be symmetric and not negative, with zeros on the diagonal.")
    if not distances.any():
        raise InputError("All the distances are zero, so there is nothing to cluster.")
    if not 2 <= k_min < k_max:
        raise InputError(f"The vote needs 2 ≤ k_min < k_max, not {k_min} and {k_max}.")
    if len(data) < k_max + 2:
        raise InputError(f"A vote on up to {k_max} clusters needs {k_max + 2} points, not {len(data)}.")

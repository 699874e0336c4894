"""Groups of heads that attend to the same things (the paper's section 4.5)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vitgaze.analysis.cluster_vote import ClusterVote, cut, vote_on_clusters
from vitgaze.errors import InputError

COMPONENTS = 128


class HeadProducts:
    """Head-by-head products of attention maps, summed over frames.

    They give the cosine distances and the principal components, so the maps need not be kept.
    """

    def __init__(self, heads: int) -> None:
        self.frames = 0
        self.products = np.zeros((heads, heads))
        self.cosines = np.zeros((heads, heads))

    def add(self, products: NDArray[np.float64]) -> None:
        """Take in one frame: `maps @ maps.T`, for maps (heads, patches). Frames may differ in size."""
        norms = np.sqrt(products.diagonal())
        norms[norms == 0] = np.inf  # a head that attends only to the class token resembles no other
        self.products += products
        self.cosines += products / np.outer(norms, norms)
        self.frames += 1

    def distances(self, heads: NDArray[np.intp]) -> NDArray[np.float64]:
        """Mean cosine distance between these heads."""
        distances = np.maximum(1 - self.cosines[np.ix_(heads, heads)] / self.frames, 0)
        np.fill_diagonal(distances, 0)
        return distances

    def components(self, heads: NDArray[np.intp], count: int) -> NDArray[np.float64]:
        """Scores (heads, at most `count`) on the principal components of the concatenated maps."""
        products = self.products[np.ix_(heads, heads)]
        centred = products - products.mean(axis=0) - products.mean(axis=1, keepdims=True) + products.mean()
        variances, axes = np.linalg.eigh(centred)
        kept = np.flatnonzero(variances > 1e-12 * products.trace())[::-1][:count]
        scores = axes[:, kept] * np.sqrt(variances[kept])
        # Some indices depend on the axes' signs, which LAPACK leaves open.
        return scores * np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(len(kept))])


@dataclass(frozen=True, eq=False)
class HeadClusters:
    heads: pd.DataFrame  # the rows given, with their `cluster`
    distances: NDArray[np.float64]
    vote: ClusterVote


def select_layers(heads: pd.DataFrame, layers: str | Mapping[int, Sequence[int]] = "best") -> pd.DataFrame:
    """The rows to cluster, of heads with a `depth`, `layer` and `mds_distance`.

    `best` takes, at each depth, the two adjacent layers with the lowest mean of medians; `all` takes
    every layer; a mapping names the layers of each depth and leaves other depths out.
    """
    if layers == "all":
        return heads
    if isinstance(layers, str):
        layers = {depth: _best_pair(rows) for depth, rows in heads.groupby("depth")}
    wanted = [(depth, layer) for depth, chosen in layers.items() for layer in chosen]
    return heads[pd.MultiIndex.from_frame(heads[["depth", "layer"]]).isin(wanted)]


def _best_pair(heads: pd.DataFrame) -> list[int]:
    medians = heads.groupby("layer")["mds_distance"].median().astype(float)
    if len(medians) <= 2:
        return list(medians.index)
    upper = int(np.nanargmin(medians.rolling(2).mean()))
    return list(medians.index[upper - 1 : upper + 1])


def cluster_heads(
    heads: pd.DataFrame, products: HeadProducts, k_max: int = 10, k: int | None = None
) -> HeadClusters:
    """Ward clusters of these heads, named G1, G2, … by rising median `mds_distance`.

    The index of `heads` holds each one's position in `products`. The number of clusters is NbClust's
    vote on 2 to `k_max`, unless `k` overrules it.
    """
    needed = max(k_max + 2, k or 0)
    if len(heads) < needed:
        raise InputError(
            f"{len(heads)} heads are too few: up to {max(k_max, k or 0)} clusters need {needed}."
        )
    positions = heads.index.to_numpy(np.intp)
    distances = products.distances(positions)
    # With more components than this, the scatter within k_max clusters could not be inverted.
    data = products.components(positions, min(COMPONENTS, len(heads) - k_max))
    if not data.size:
        raise InputError("All the heads have the same attention maps.")
    vote = vote_on_clusters(data, distances, k_max=k_max)
    labels = cut(vote.tree, k or vote.k)
    rank = heads["mds_distance"].groupby(labels).median().rank(method="first")
    return HeadClusters(heads.assign(cluster=[f"G{rank[label]:.0f}" for label in labels]), distances, vote)


def clusters_by_depth(heads: pd.DataFrame) -> pd.DataFrame:
    """How many heads each cluster has at each depth, beside its total and median MDS distance."""
    distances = heads.groupby("cluster")["mds_distance"]
    counts = pd.crosstab(heads["cluster"], heads["depth"]).stack().rename("heads").reset_index()
    table = counts.join(distances.agg(cluster_heads="size", cluster_median="median"), on="cluster")
    return table.sort_values(["cluster_median", "depth"], ignore_index=True)

"""The 24 voting indices of R's NbClust 3.0.1 (Charrad et al., 2014).

Several differ from their textbook forms. Those departures are kept, and marked, because the votes
depend on them. Divisions by zero are expected: they give NaN or infinity, as they do in R.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from scipy.spatial.distance import cdist

Matrix = NDArray[np.float64]


class Partition:
    """Points (n, p) and their distances (n, n), cut into clusters labelled from 0 by first appearance."""

    def __init__(self, data: Matrix, distances: Matrix, labels: NDArray[np.intp]) -> None:
        self.data, self.distances, self.labels = data, distances, labels
        self.sizes = np.bincount(labels)
        self.k = len(self.sizes)
        self.members = np.eye(self.k)[labels]  # (n, k)
        self.centroids = self.members.T @ data / self.sizes[:, None]
        self.residuals = data - self.centroids[labels]
        self.scatter = self.residuals.T @ self.residuals
        self.spread = np.trace(self.scatter)
        self.variances = self.members.T @ self.residuals**2 / self.sizes[:, None]  # (k, p)
        self.gaps = cdist(self.centroids, self.centroids)
        first, second = np.triu_indices(len(data), 1)
        together = labels[first] == labels[second]
        self.within, self.between = distances[first, second][together], distances[first, second][~together]

    @cached_property
    def log_det(self) -> float:
        """Of the within-cluster scatter, whose plain determinant underflows. NaN if it is singular."""
        eigenvalues = np.linalg.eigvalsh(self.scatter)
        return np.log(eigenvalues).sum() if eigenvalues[0] > 1e-14 * eigenvalues[-1] else np.nan

    @cached_property
    def scattering(self) -> float:
        return np.linalg.norm(self.variances, axis=1).mean() / np.linalg.norm(self.data.var(axis=0))

    @cached_property
    def separation(self) -> float:
        apart = self.gaps[np.triu_indices(self.k, 1)]
        return apart.max() / apart.min() * (1 / self.gaps.sum(axis=1)).sum()


def index_table(data: Matrix, distances: Matrix, cuts: dict[int, NDArray[np.intp]]) -> pd.DataFrame:
    """One row per k, given the labels of every cut from one below the first k to one above the last.

    Beside the indices stand `LogMarriot` and the split tests' `DudaLimit`, `PseudoT2Limit` and `BealeP`.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        parts = [Partition(data, distances, cuts[k]) for k in sorted(cuts)]
        rows = {
            this.k: _from_data(coarser, this, finer)
            | _from_distances(this, finer)
            | _split_tests(this, finer)
            | {"SDindex": parts[-2].separation * this.scattering + this.separation}
            for coarser, this, finer in zip(parts, parts[1:], parts[2:], strict=False)
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("k")


def _from_data(coarser: Partition, this: Partition, finer: Partition) -> dict[str, float]:
    (n, p), k, scatter = this.data.shape, this.k, this.scatter
    total = this.data.T @ this.data  # departure: not about the mean
    centred = n * this.data.var(axis=0)
    steps = np.abs(np.diff([part.k ** (2 / p) * part.spread for part in (coarser, this, finer)]))
    precision = np.nan if np.isnan(this.log_det) else np.diag(np.linalg.inv(scatter))
    radii = np.sqrt(this.variances.sum(axis=1))
    overlap = np.add.outer(radii, radii) / this.gaps
    log_marriot = 2 * np.log(k) + this.log_det
    return {
        "KL": steps[0] / steps[1],
        "CH": (centred.sum() - this.spread) / (k - 1) / (this.spread / (n - k)),
        "Hartigan": (this.spread / finer.spread - 1) * (n - k),  # departure: not n − k − 1
        "CCC": _cubic_criterion(this, total),
        "Scott": n * (np.linalg.slogdet(total)[1] - this.log_det),
        "Marriot": np.exp(log_marriot),
        "LogMarriot": log_marriot,
        "TrCovW": scatter.var(axis=0, ddof=1).sum() if p > 1 else np.nan,
        "TraceW": this.spread,
        "Friedman": (precision * np.diag(total - scatter)).sum(),  # departure: diagonals only
        "Rubin": np.trace(total) / this.spread,  # departure: traces, not determinants
        "DB": np.where(np.isfinite(overlap), overlap, 0).max(axis=1).mean(),
        "Ratkowsky": np.sqrt(np.maximum(1 - np.diag(scatter) / centred, 0)).mean() / np.sqrt(k),
        "Ball": this.spread / k,
        "SDbw": this.scattering + _density_between(this),
    }


def _cubic_criterion(this: Partition, total: Matrix) -> float:
    (n, p), k = this.data.shape, this.k
    sides = np.sqrt(np.maximum(np.linalg.eigvalsh(total / (n - 1))[::-1], 0))
    sides[sides == 0] = 1
    cube_edges = np.exp((np.cumsum(np.log(sides)) - np.log(k)) / np.arange(1, p + 1))
    q = min(int((sides >= cube_edges[-1]).sum()), k - 1) or p
    u = sides / cube_edges[q - 1]
    unexplained = ((1 / (n + u[:q])).sum() + (u[q:] ** 2 / (n + u[q:])).sum()) / (u**2).sum()
    unexplained *= (n - k) ** 2 / n * (1 + 4 / n)
    observed = this.spread / np.trace(total)
    return np.log(unexplained / observed) * np.sqrt(n * q / 2) / (1.001 - unexplained) ** 1.2


def _density_between(this: Partition) -> float:
    radius = np.sqrt(np.linalg.norm(this.variances, axis=1).sum()) / this.k
    midpoints = (this.centroids[:, None] + this.centroids) / 2
    # near[a, b] counts the members of a around the midpoint of a and b; its diagonal, around a itself.
    near = np.stack(
        [(cdist(this.data[this.labels == a], midpoints[a]) <= radius).sum(axis=0) for a in range(this.k)]
    )
    densest = np.maximum.outer(np.diag(near), np.diag(near))
    counted = (densest > 0) & ~np.eye(this.k, dtype=bool)
    return ((near + near.T)[counted] / densest[counted]).sum() / (this.k * (this.k - 1))


def _from_distances(this: Partition, finer: Partition) -> dict[str, float]:
    within, between = this.within, this.between
    pairs = np.concatenate([within, between])
    bounds = np.append(within, 1) if this.sizes.min() == 1 else within  # departure
    contrast = between.mean() - within.mean()
    return {
        "Cindex": (within.mean() - bounds.min()) / np.ptp(bounds),
        "Silhouette": _silhouette(this),
        "PtBiserial": contrast * np.sqrt(within.size * between.size) / pairs.size / pairs.std(ddof=1),
        "Frey": (finer.between.mean() - between.mean()) / (finer.within.mean() - within.mean()),
        "McClain": within.mean() / within.size / (between.mean() / between.size),  # departure: divided twice
        "Dunn": between.min() / within.max(),
    }


def _silhouette(this: Partition) -> float:
    sums = this.distances @ this.members
    own = this.members.astype(bool)
    inside = sums[own] / np.maximum(this.sizes[this.labels] - 1, 1)  # departure: a lone point scores 1
    outside = np.where(own, np.inf, sums / this.sizes).min(axis=1)
    return ((outside - inside) / np.maximum(inside, outside)).mean()


def _split_tests(this: Partition, finer: Partition) -> dict[str, float]:
    p = this.data.shape[1]
    # Departure: the clusters are told apart by size, which sometimes picks the wrong second child.
    first = np.flatnonzero(this.sizes != finer.sizes[:-1])[0]
    second = np.flatnonzero(finer.sizes != np.append(0, this.sizes))[-1]
    size, left = this.sizes[first], finer.sizes[first] + finer.sizes[second] - 2
    before = _sum_of_squares(this, first)
    after = _sum_of_squares(finer, first) + _sum_of_squares(finer, second)
    gain = (before - after) / after
    beale = gain / ((size - 1) / (size - 2) * (2 ** (2 / p) - 1))  # departure: where the 1 is subtracted
    limit = 1 - 2 / (np.pi * p) - 3.2 * np.sqrt(2 * (1 - 8 / (np.pi**2 * p)) / (size * p))
    return {
        "Duda": after / before,
        "DudaLimit": limit,
        "PseudoT2": gain * left,
        "PseudoT2Limit": (1 - limit) / limit * left,
        "Beale": beale,
        "BealeP": stats.f.sf(beale, p, (size - 2) * p),
    }


def _sum_of_squares(part: Partition, label: int) -> float:
    points = part.data[part.labels == label]
    # Departure: a lone point is measured against the mean of its own coordinates.
    return ((points - points.mean(axis=0 if len(points) > 1 else 1)) ** 2).sum()

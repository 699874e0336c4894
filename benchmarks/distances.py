"""Distances and placement at the size of the paper's first study."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.spatial.distance import cdist

from benchmarks import literal
from benchmarks.studies import scanpaths, scene
from benchmarks.timing import Row, per_second
from vitgaze.analysis.distance import median_distances
from vitgaze.analysis.mds import metric_mds
from vitgaze.analysis.placement import place

PEOPLE, HEADS, SAMPLES = 104, 2000, 3883


def rows(device: torch.device) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    shown = scene(SAMPLES, rng)
    people, heads = scanpaths(PEOPLE, 40, shown, rng), scanpaths(HEADS, 120, shown, rng)
    people[rng.random((PEOPLE, SAMPLES)) < 0.1] = np.nan

    distances = median_distances(heads, people)
    np.testing.assert_allclose(distances[:20], literal.distances(heads[:20], people), rtol=1e-5)
    ours = per_second(lambda: median_distances(heads, people), HEADS)
    baseline = per_second(lambda: literal.distances(heads[:40], people), 40)
    yield Row(
        "Distances, 104 people × 2,000 heads × 3,883 samples", "heads/s", ours, "nanmedian", baseline, 25
    )

    landmarks, theirs = metric_mds(median_distances(people, people)), []
    ours = per_second(lambda: place(landmarks, distances[:512]), 512)
    baseline = per_second(
        lambda: theirs.append([literal.placement(landmarks, d) for d in distances[:8]]), 8, 1
    )
    our_cost, their_cost = (
        np.sum((cdist(points, landmarks) - distances[:8]) ** 2, axis=1)
        for points in (place(landmarks, distances[:8]), theirs[0])
    )
    np.testing.assert_array_less(our_cost, their_cost * (1 + 1e-7))
    yield Row("Placement in 32-D", "heads/s", ours, "SciPy, 10 starts", baseline, 50)

"""GBVS and the cluster vote, on the CPU."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.spatial.distance import cdist

from benchmarks.pictures import picture
from benchmarks.timing import Row, per_second
from vitgaze.analysis.cluster_vote import vote_on_clusters
from vitgaze.models.backbone import Architecture, Backbone
from vitgaze.models.model import Model
from vitgaze.viewers.frames import Frames
from vitgaze.viewers.gbvs.viewer import Gbvs
from vitgaze.viewers.heads import Heads
from vitgaze.viewers.viewer import Viewer


def rows(device: torch.device) -> Iterator[Row]:
    scene = picture(660, 480, seed=0)
    pan = [scene[:, shift : shift + 640].copy() for shift in range(0, 12, 4)]

    def rate(viewer: Viewer) -> float:
        return per_second(
            lambda: viewer.look(Frames(pan[1:], [[before] for before in pan[:-1]])), len(pan) - 1, repeats=5
        )

    heads = Heads(Model(Backbone(Architecture()).eval(), {"name": "random"}))
    vit = rate(heads)
    yield Row("GBVS, 7 sets, 640 × 480", "frames/s", rate(Gbvs()), "ViT-S/16", vit, 2)

    data = np.random.default_rng(0).normal(size=(144, 128))
    distances = cdist(data, data, "cosine")
    seconds = 1 / per_second(lambda: vote_on_clusters(data, distances))
    yield Row("Cluster vote, 144 heads", "s", seconds, at_most=1)

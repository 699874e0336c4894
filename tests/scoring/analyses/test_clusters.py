"""Head clusters, through whole jobs."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

import vitgaze
from tests.scoring.tiny import network
from tests.studies.synthetic import write_study
from vitgaze.commands.cli import main
from vitgaze.errors import InputError
from vitgaze.scoring.analyses.clusters import HeadSimilarity, group_networks
from vitgaze.scoring.cache import Cache
from vitgaze.scoring.extract import extract_scanpaths
from vitgaze.scoring.human_space import fit_space
from vitgaze.scoring.job import Job
from vitgaze.scoring.settings import Clustering, Options
from vitgaze.viewers import frames as frames_module
from vitgaze.viewers.frames import Frames
from vitgaze.viewers.heads import Heads
from vitgaze.viewers.networks import load_models


def test_cluster_distances_are_those_of_the_heads_that_the_table_names(job, long_demo):
    heads = job.tables["cluster_heads"].query("family == 'dino'").sort_values("leaf")
    assert heads.groupby("name").size().tolist() == [12, 12]
    viewers = {name: Heads(*load_models(name)) for name in heads["name"].unique()}
    frames = Frames([image for clip in long_demo.clips for image in clip.stimulus.frames([0, 10])])
    seen = {name: viewer.attention(frames).numpy().reshape(8, 3, 6, -1) for name, viewer in viewers.items()}
    maps = np.stack(
        [seen[head.name][:, head.layer - 1, head.head - 1] for head in heads.itertuples()], axis=1
    )
    expected = np.mean([cdist(frame, frame, "cosine") for frame in maps], axis=0)
    found = job.tables["cluster_distances"].query("family == 'dino'")
    np.testing.assert_allclose(
        found["distance"], expected[found["first_leaf"], found["second_leaf"]], atol=1e-6
    )
    assert heads.groupby("cluster")["mds_distance"].median().is_monotonic_increasing
    assert job.tables["cluster_proposals"].groupby("family").size().to_dict() == {
        "dino": 24,
        "supervised": 24,
    }


def test_a_cluster_map_is_the_mean_of_its_heads(job, models, stills):
    image = np.array(Image.open(stills / "animal2.png"))
    heads = job.tables["cluster_heads"].query("cohort == 'dino G2'")
    maps = [
        Heads(*load_models(head.name)).attention(Frames([image])).numpy()[0, 6 * head.layer + head.head - 7]
        for head in heads.itertuples()
    ]
    named = [*models[::-1], "gbvs", "tests.scoring.test_own_model:red"]
    found = vitgaze.cluster_maps(stills / "animal2.png", job, named)["dino G2"]
    np.testing.assert_allclose(found, np.mean(maps, axis=0), rtol=1e-5)
    kept = job.tables["picture_viewers"].merge(job.tables["pictures"].query("source == 'image'"))
    np.testing.assert_allclose(job.pictures[kept.query("name == 'dino G2'")["map"].item()], found, rtol=1e-5)
    with pytest.raises(InputError, match="not among the models"):
        vitgaze.cluster_maps(image, job, models[0])


def test_the_papers_experiment_selects_its_144_heads(tmp_path):
    grid = [network(tmp_path, "dino", depth, seed) for depth in (8, 12) for seed in range(1, 7)]
    others = [("dino", 4, 1), ("dino", 12, None), ("dino", 8, 7), ("supervised", 8, 1)]
    models = ",".join(grid + [network(tmp_path, *other) for other in others])
    study = ["gaze=custom", f"gaze.path={write_study(tmp_path)}", "frame_step=3", "popout_arrays=0"]
    command = ["score", "experiment=paper_clusters", f"models=[{models}]", *study, "logger=none"]
    command += ["bootstrap=0", "report=false"]
    assert main([*command, "sample_frames=0", f"out={tmp_path / 'out'}"]) == 0
    heads = vitgaze.read_results(tmp_path / "out").tables["cluster_heads"]
    assert heads.groupby(["depth", "layer"]).size().to_dict() == {
        (8, 7): 36,
        (8, 8): 36,
        (12, 9): 36,
        (12, 10): 36,
    }


def test_methods_and_patch_grids_are_clustered_apart(tmp_path, models):
    viewers = [Heads(*load_models(name)) for name in [*models, network(tmp_path, patch_size=32)]]

    def families(**settings):
        return {name: len(own) for name, own in group_networks(viewers, Clustering(**settings)).items()}

    assert families() == {"dino/16": 2, "supervised": 1, "dino/32": 1}
    assert families(across_methods=True) == {"all/16": 3, "all/32": 1}


def test_memory_does_not_grow_with_the_frames(tmp_path, models, monkeypatch):
    monkeypatch.setattr(frames_module, "BATCH_PIXELS", 4 * 256 * 192)
    peaks = []
    for frames in (12, 120):
        study = vitgaze.load_study(write_study(tmp_path / str(frames), frames=frames, size=(256, 192)))
        networks = [Heads(*load_models(models[0]))]
        job = Job(fit_space(study), networks, [], Options(), Cache(enabled=False), progress=False)
        similarity = HeadSimilarity(networks, job)
        tracemalloc.start()
        extract_scanpaths(study.clips, networks, job.space.settings, [similarity], progress=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert similarity.products.frames == 120
    assert peaks[1] < 1.25 * peaks[0]

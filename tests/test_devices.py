"""Scoring and training on each device that this machine has, against the CPU in float32."""

import numpy as np
import pytest
import torch

import vitgaze
from tests.scoring.squares import OPTIONS, write_square_study
from tests.scoring.tiny import network
from tests.training.conftest import TINY, TINY_DINO
from vitgaze.commands.cli import main
from vitgaze.models.cpu.onednn import has_bfloat16

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
SETTINGS = OPTIONS | {"untrained": False, "cache": False, "clusters": {"k_max": 3}, "map_metrics": True}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_square_study(tmp_path_factory.mktemp("study"), clips=5, frames=15, people=4)


@pytest.mark.parametrize(
    ("device", "precision", "tolerance"),
    [
        pytest.param(
            "cpu", "bfloat16", 0.1, marks=pytest.mark.skipif(not has_bfloat16(), reason="no bfloat16")
        ),
        pytest.param("cuda", "float32", 1e-3, marks=gpu),
        pytest.param("cuda", "float16", 0.02, marks=gpu),
        pytest.param("cuda", "bfloat16", 0.1, marks=gpu),
    ],
)
def test_scores_agree_with_float32_on_the_cpu(study, tmp_path, device, precision, tolerance):
    models = [network(tmp_path, depth=2)]
    expected = vitgaze.analyse(study, models, device="cpu", **SETTINGS).tables
    found = vitgaze.analyse(study, models, device=device, precision=precision, **SETTINGS).tables
    for table, column in [
        ("scores", "mds_distance"),
        ("information_by_head", "bits"),
        ("map_metrics", "nss"),
    ]:
        assert np.nanmedian(np.abs(found[table][column] - expected[table][column])) < tolerance, table
    assert found["cluster_distances"].shape == expected["cluster_distances"].shape


@pytest.mark.parametrize("accelerator", ["cpu", pytest.param("cuda", marks=gpu)])
@pytest.mark.parametrize("method", ["dino", "supervised"])
def test_a_run_trains_and_scores(study, tmp_path, method, accelerator):
    recipe = [key for key in TINY if "accelerator" not in key] + (TINY_DINO if method == "dino" else [])
    hardware = [f"trainer.accelerator={accelerator}", "trainer.devices=1", "epochs=1"]
    gaze = ["gaze=custom", f"gaze.path={study}", "frames_per_second=2"]
    assert main(["train", f"method={method}", *recipe, *hardware, *gaze, f"out={tmp_path}"]) == 0
    tables = vitgaze.read_results(next(tmp_path.glob("vit_s-*"))).tables
    assert np.isfinite(tables["metrics"].loss).all()
    assert tables["scores"].query("kind == 'vit'").groupby("epoch").mds_distance.count().tolist() == [4, 4]

"""Scoring and training on each device that this machine has, against the CPU in float32."""

from copy import deepcopy

import numpy as np
import pytest
import timm
import torch

import vitgaze
from tests.models.reading.test_readouts import noise
from tests.monitoring.test_callback import assert_identical, fit, gaze, stored
from tests.scoring.squares import OPTIONS, write_square_study
from tests.scoring.tiny import network
from tests.training.conftest import TINY, TINY_DINO
from tests.training.test_run import at_step, interrupt
from tests.training.weights import assert_same_weights
from vitgaze.commands.cli import main
from vitgaze.models.backbone import Architecture, Backbone
from vitgaze.models.cpu.onednn import has_bfloat16
from vitgaze.models.model import Model
from vitgaze.viewers.heads import Heads

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=gpu)]
NETWORKS = {
    "ours": lambda: Backbone(Architecture(depth=2)),
    "vit": lambda: timm.create_model("vit_small_patch16_224", depth=2, dynamic_img_size=True),
    "swin": lambda: timm.create_model("swin_tiny_patch4_window7_224", depths=(1, 1), num_heads=(3, 6)),
    "resnet": lambda: timm.create_model("resnet10t"),
}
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


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("name", "readout"),
    [("ours", "class"), ("vit", "mean"), ("vit", "rollout"), ("swin", "features"), ("resnet", "features")],
)
def test_float32_keeps_its_bits_whatever_the_caller_has_set(request, device, name, readout):
    torch.manual_seed(0)
    network, frames = NETWORKS[name](), noise(224, 224)
    expected = Heads(Model(network, readout=readout)).attention(frames)
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.set_float32_matmul_precision("medium")  # as Lightning advises on a GPU
    found = Heads(Model(deepcopy(network).to(device), readout=readout)).attention(frames)
    torch.testing.assert_close(found.cpu(), expected, rtol=2e-5, atol=0)
    assert torch.get_float32_matmul_precision() == "medium"
    assert torch.backends.cudnn.allow_tf32


@gpu
@pytest.mark.filterwarnings("ignore:.*does not have many workers", "ignore:.*but have no `val_dataloader`")
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "16-mixed"])
def test_the_callback_scores_on_a_gpu_and_leaves_the_weights_identical(study, tmp_path, precision):
    on_cpu, on_gpu = gaze(study, out=tmp_path / "cpu"), gaze(study, out=tmp_path / "gpu")
    options = {"accelerator": "cuda", "devices": 1, "precision": precision}
    fit(tmp_path, [on_cpu])
    scored, plain = fit(tmp_path, [on_gpu], **options), fit(tmp_path, [], **options)
    assert_identical(scored.lightning_module, plain.lightning_module)
    assert stored(on_gpu.out)[0] == pytest.approx(stored(on_cpu.out)[0], abs=1e-4)
    assert list(stored(on_gpu.out)) == [0, 1, 2]


def train(out, method, accelerator, *overrides, code=0):
    recipe = [key for key in TINY if "accelerator" not in key] + (TINY_DINO if method == "dino" else [])
    hardware = [f"trainer.accelerator={accelerator}", "trainer.devices=1"]
    assert main(["train", f"method={method}", *recipe, *hardware, *overrides, f"out={out}"]) == code
    return next(out.glob("vit_s-*"))


@pytest.mark.parametrize(
    ("accelerator", "compiled"),
    [("cpu", False), pytest.param("cuda", False, marks=gpu), pytest.param("cuda", True, marks=gpu)],
)
@pytest.mark.parametrize("method", ["dino", "supervised"])
def test_a_run_trains_and_scores(study, tmp_path, method, accelerator, compiled):
    scoring = ["gaze=custom", f"gaze.path={study}", "frames_per_second=2"]
    run = train(tmp_path, method, accelerator, "epochs=1", f"trainer.compile={compiled}", *scoring)
    tables = vitgaze.read_results(run).tables
    assert np.isfinite(tables["metrics"].loss).all()
    assert tables["scores"].query("kind == 'vit'").groupby("epoch").mds_distance.count().tolist() == [4, 4]


@gpu
@pytest.mark.parametrize("method", ["dino", "supervised"])
@pytest.mark.parametrize(("before", "after"), [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_resumes_on_any_device(tmp_path, monkeypatch, method, before, after):
    overrides = ["gaze=none", "every.checkpoint_minutes=0", "trainer.precision=32-true"]
    overrides += ["trainer.augment_on_device=true"]
    if before != after:  # each kind of device draws other random numbers
        overrides += ["method.drop_path=0", *(["method.erasing=0"] if method == "supervised" else [])]
    unbroken = train(tmp_path / "unbroken", method, "cuda", *overrides)
    with monkeypatch.context() as patch:
        at_step(patch, 6, interrupt)
        train(tmp_path / "broken", method, before, *overrides, code=1)
    assert_same_weights(train(tmp_path / "broken", method, after, *overrides), unbroken, 1e-4)

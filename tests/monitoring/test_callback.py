import json
import os
import socket
import subprocess
import sys
from datetime import timedelta

import lightning
import pandas as pd
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.strategies import DDPStrategy, DeepSpeedStrategy, FSDPStrategy, ModelParallelStrategy
from torch.utils.data import DataLoader

import vitgaze
from tests.monitoring.learner import STEPS, Learner, images, tiny_cnn, tiny_vit
from vitgaze.commands.config.compose import ROOT

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*does not have many workers",
    "ignore:The number of training batches",
    "ignore:.*but have no `val_dataloader`",
    "ignore:Checkpoint directory .* is not empty",
    "ignore:.*resuming from a checkpoint that ended before the epoch",
)

QUIET = {"accelerator": "cpu", "enable_progress_bar": False, "enable_model_summary": False}
KEY = "bits_layer/L02"  # any change of the weights moves it


def gaze(study, **options):
    return vitgaze.GazeCallback(study, model=lambda module: module.backbone, **options)


def fit(root, callbacks, backbone=tiny_vit, validate=False, resume=None, **options):
    saves = any(isinstance(one, ModelCheckpoint) for one in callbacks)
    options = {"max_epochs": 2, "logger": False, "enable_checkpointing": saves} | QUIET | options
    trainer = lightning.Trainer(default_root_dir=root, callbacks=callbacks, **options)
    validation = DataLoader(torch.zeros(2, 3, 32, 32), 2) if validate else None
    trainer.fit(Learner(backbone()), images(), validation, ckpt_path=resume)
    return trainer


def stored(folder):
    layers = vitgaze.read_results(folder).tables["information_by_layer"]
    return layers[layers.layer == 2].set_index("epoch").bits.to_dict()


def assert_identical(first, second):
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(("backbone", "precision"), [(tiny_vit, "bf16-mixed"), (tiny_cnn, "32-true")])
def test_it_logs_each_score_once_and_leaves_the_weights_identical(tmp_path, study, backbone, precision):
    options = {"backbone": backbone, "validate": True, "precision": precision}
    callback, logger = gaze(study), CSVLogger(tmp_path)
    scored, plain = fit(tmp_path, [callback], logger=logger, **options), fit(tmp_path, [], **options)
    assert_identical(scored.lightning_module, plain.lightning_module)

    logged = pd.read_csv(f"{logger.log_dir}/metrics.csv").dropna(subset="mds/best_heads")
    assert logged.step.tolist() == [0, STEPS - 1, 2 * STEPS - 1]
    assert dict(enumerate(logged[KEY])) == pytest.approx(stored(callback.out), abs=1e-6)
    assert callback.out.parent == tmp_path / "lightning_logs/version_0/gaze"


@pytest.mark.filterwarnings("ignore:.*weight_norm. is deprecated")
def test_lightlys_dino_trains_identically(tmp_path, study, monkeypatch):
    monkeypatch.setenv("LIGHTLY_DID_VERSION_CHECK", "True")  # or older versions ask a server on import
    pytest.importorskip("lightly")
    import pytorch_lightning
    from lightly.loss import DINOLoss
    from lightly.models.modules import DINOProjectionHead
    from lightly.models.utils import deactivate_requires_grad, update_momentum

    class Dino(pytorch_lightning.LightningModule):  # lightly uses Lightning under this name
        def __init__(self):
            super().__init__()
            self.student, self.teacher = (
                torch.nn.Sequential(tiny_vit(), DINOProjectionHead(16, 16, 8, 32, batch_norm=True))
                for _ in range(2)
            )
            deactivate_requires_grad(self.teacher)
            self.loss = DINOLoss(32, warmup_teacher_temp_epochs=1)

        def training_step(self, batch, index):
            update_momentum(self.student, self.teacher, 0.5)
            views = [batch + 0.1 * torch.randn_like(batch) for _ in range(2)]
            outputs = [[network(view) for view in views] for network in (self.teacher, self.student)]
            return self.loss(*outputs, epoch=self.current_epoch)

        def configure_optimizers(self):
            return torch.optim.Adam(self.student.parameters(), 0.03)

    callback, modules = vitgaze.GazeCallback(study, model=lambda module: module.teacher[0]), []
    for callbacks in ([], [callback]):
        options = {"max_epochs": 2, "logger": False, "enable_checkpointing": False, **QUIET}
        trainer = pytorch_lightning.Trainer(default_root_dir=tmp_path, callbacks=callbacks, **options)
        modules.append(Dino())
        trainer.fit(modules[-1], images())
    assert_identical(*modules)
    assert len(set(stored(callback.out).values())) == 3
    assert trainer.callback_metrics[KEY].item() == pytest.approx(stored(callback.out)[2], abs=1e-6)


@pytest.mark.parametrize(
    ("timing", "options", "count"),
    [
        ({}, {}, 2),
        ({"save_on_train_epoch_end": False}, {"validate": True}, 2),
        ({}, {"validate": True, "val_check_interval": 2}, 2),
        ({"every_n_train_steps": 2}, {}, 3),
        ({"train_time_interval": timedelta(microseconds=1)}, {"max_epochs": 1}, STEPS),
    ],
)
def test_a_checkpoint_gets_the_score_of_its_own_weights(tmp_path, study, timing, options, count):
    checkpoints = ModelCheckpoint(tmp_path, monitor=KEY, mode="max", save_top_k=9, **timing)
    fit(tmp_path, [checkpoints, gaze(study, every_n_epochs=5)], **options)
    assert len(checkpoints.best_k_models) == count
    monitor, module = vitgaze.GazeMonitor(study), Learner(tiny_vit())
    for file, value in checkpoints.best_k_models.items():
        module.load_state_dict(torch.load(file, weights_only=True)["state_dict"])
        assert value.item() == pytest.approx(monitor.score(module.backbone)[KEY], abs=1e-6)


@pytest.mark.parametrize("validate", [False, True])
def test_early_stopping_sees_a_new_score_at_every_check(tmp_path, study, validate):
    stopping = EarlyStopping(KEY, min_delta=100, patience=1, check_on_train_epoch_end=not validate)
    callback = gaze(study, every_n_epochs=5)
    fit(tmp_path, [stopping, callback], validate=validate, max_epochs=9)
    assert list(stored(callback.out)) == [0, 1, 2]
    assert stopping.best_score.item() == pytest.approx(stored(callback.out)[1], abs=1e-6)


def test_an_interval_in_steps_is_logged_at_its_steps_and_at_the_end(tmp_path, study):
    callback, logger = gaze(study, every_n_steps=4, readout="rollout"), CSVLogger(tmp_path)
    fit(tmp_path, [callback], logger=logger, log_every_n_steps=1)
    assert list(stored(callback.out)) == [0, 4, 6]
    assert pd.read_csv(f"{logger.log_dir}/metrics.csv").dropna(subset=KEY).step.tolist() == [0, 3, 5]
    [pool] = vitgaze.read_pools(tmp_path / "lightning_logs/version_0/gaze")
    assert set(pool.heads.readout) == {"rollout"}
    from vitgaze.report.figures.emergence import emergence

    assert "Step" in [axes.get_xlabel() for axes in emergence(pool)[0].axes]


def test_resuming_continues_the_folder_and_sets_an_abandoned_future_aside(tmp_path, study):
    def train(resume=None, epochs=2):
        callback = gaze(study)
        # Saved after the last step of an epoch, before that is scored.
        checkpoints = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=STEPS, save_top_k=-1)
        fit(tmp_path, [callback, checkpoints], resume=resume and tmp_path / resume, max_epochs=epochs)
        return callback.out

    folder = train()
    first = stored(folder)
    assert train("step=6.ckpt", epochs=3) == folder
    assert [stored(folder)[epoch] for epoch in range(3)] == pytest.approx(list(first.values()))
    assert list(stored(folder)) == [0, 1, 2, 3]

    train("step=3.ckpt")
    assert list(stored(folder)) == [0, 1, 2]
    assert stored(folder)[2] != pytest.approx(first[2])  # other random numbers were drawn
    assert list(folder.glob("replaced/*/scanpaths/epoch-0003.npz"))


def test_a_second_fit_gets_a_folder_of_its_own(tmp_path, study):
    callback = gaze(study, information=False)
    for _ in range(2):
        fit(tmp_path, [callback], max_epochs=1)
    assert vitgaze.read_pools(tmp_path / "gaze")[0].heads.name.nunique() == 2


TWO_RANKS = """
import json, sys, lightning, torch, vitgaze
from tests.monitoring.learner import Learner, images, tiny_cnn
from vitgaze.viewers.heads import Heads

study, root = sys.argv[1:]
seen, predict = [], Heads.predict
Heads.predict = lambda self, frames: seen.extend(one.frame for one in frames.ids) or predict(self, frames)
callback = vitgaze.GazeCallback(study, lambda module: module.backbone, out=f"{root}/gaze")
trainer = lightning.Trainer(
    accelerator="cpu", devices=2, strategy="ddp", max_epochs=1, default_root_dir=root, callbacks=[callback]
)
module = Learner(tiny_cnn())
trainer.fit(module, images(24))
values = {key: value.item() for key, value in trainer.callback_metrics.items()}
with open(f"{root}/{trainer.global_rank}.json", "w") as file:
    json.dump({"frames": sorted(set(seen)), "values": values}, file)
torch.save(module.backbone.state_dict(), f"{root}/{trainer.global_rank}.pt")
trainer.strategy.barrier()
"""


def test_two_ranks_share_one_clip_and_score_the_network_of_rank_zero(tmp_path, study):
    (tmp_path / "script.py").write_text(TWO_RANKS)
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    environment = os.environ | loopback | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    subprocess.run(
        [sys.executable, tmp_path / "script.py", study, tmp_path], env=environment, check=True, timeout=600
    )
    ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]
    assert [rank["frames"] for rank in ranks] == [list(range(28)), list(range(28, 56))]
    assert ranks[0]["values"] == ranks[1]["values"]

    weights = [torch.load(tmp_path / f"{rank}.pt", weights_only=True) for rank in range(2)]
    assert not torch.equal(weights[0]["bn1.running_mean"], weights[1]["bn1.running_mean"])
    network = tiny_cnn()
    network.load_state_dict(weights[0])
    assert ranks[0]["values"] == pytest.approx(vitgaze.GazeMonitor(study).score(network), rel=1e-4, abs=1e-4)
    assert list(stored(tmp_path / "gaze")) == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"every_n_epochs": 1, "every_n_steps": 1}, "either every_n_epochs"),
        ({"every_n_steps": 0}, "above 0"),
        ({"model": torch.nn.Identity()}, "must be a function"),
        ({"seed": 1}, "also give the `name`"),
        ({"frame_steps": 2}, "frame_steps"),
    ],
)
def test_a_mistake_is_named_at_once(study, options, message):
    with pytest.raises(vitgaze.InputError, match=message):
        vitgaze.GazeCallback(study, **options)


class OwnFSDP(FSDPStrategy):
    """Lightning takes a subclass without a GPU."""


class OwnDeepSpeed(DeepSpeedStrategy):
    """Skips the part of the constructor that imports DeepSpeed."""

    def __init__(self):
        DDPStrategy.__init__(self)


@pytest.mark.parametrize("strategy", [OwnFSDP, ModelParallelStrategy, OwnDeepSpeed])
def test_a_strategy_that_divides_the_network_is_refused(study, strategy):
    callback, module = gaze(study), Learner(tiny_vit())
    trainer = lightning.Trainer(strategy=strategy(), callbacks=[callback], logger=False, **QUIET)
    callback.setup(trainer, module, "validate")  # which scores nothing
    with pytest.raises(vitgaze.InputError, match=f"{strategy.__name__} divides it"):
        callback.setup(trainer, module, "fit")  # `fit` itself would first start a process group


def test_a_second_callback_is_refused(tmp_path, study):
    class Other(vitgaze.GazeCallback):
        pass

    with pytest.raises(RuntimeError, match="more than one stateful callback"):  # Lightning's own check
        fit(tmp_path, [gaze(study), gaze(study)])
    with pytest.raises(vitgaze.InputError, match="Two GazeCallbacks"):
        fit(tmp_path, [gaze(study), Other(study)])

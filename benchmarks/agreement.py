"""Do the fast paths compute the same as plain float32 on the CPU? `python -m benchmarks.agreement`."""

import sys
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer

from benchmarks.pictures import picture
from benchmarks.recipes import build, hardware_for, prepare
from vitgaze.models.backbone import Architecture, Backbone
from vitgaze.models.model import Model, choose_device
from vitgaze.training.plan import Plan
from vitgaze.viewers.heads import Heads
from vitgaze.viewers.viewer import Frames

CPU = torch.device("cpu")
SMALL = Architecture(depth=2, width=64, heads=1, patch_size=16, image_size=64)
# Without drop path and erasing, whose random draws differ between devices.
RECIPES = {
    "dino": {"outputs": 1024, "hidden": 256, "local_size": 32, "local_crops": 2, "teacher_momentum": 0.9},
    "supervised": {"lr_changes_every": "step", "erasing": 0},
}


class Losses(Callback):
    def __init__(self) -> None:
        self.values: list[float] = []

    def on_train_batch_end(self, trainer: Trainer, method: Any, outputs: Any, *_: Any) -> None:
        self.values.append(outputs["loss"].item())


def loss_curve(
    name: str, device: torch.device, precision: str, compiled: bool, drop_path: float = 0
) -> np.ndarray:
    plan = Plan(images=32, epochs=3, batch_size=8, classes=4)
    method = build(name, SMALL, plan, lr=2e-3, warmup_epochs=1, drop_path=drop_path, **RECIPES[name])
    losses = Losses()
    hardware = hardware_for(
        device, precision=precision, compile=compiled, augment_on_device=True, micro_batch=4, workers=0
    )
    trainer, steps = prepare(method, hardware, losses)
    trainer.fit(method, steps)
    return np.array(losses.values)


def loss_errors(device: torch.device, compiled: bool) -> list[tuple[str, float, float]]:
    """What is compared, its largest relative error, and the limit."""
    errors = []
    for name in RECIPES:
        plain = loss_curve(name, CPU, "32-true", False)
        for precision, compiles, limit in [("32-true", False, 1e-3), ("bf16-mixed", compiled, 1e-2)]:
            error = np.abs(loss_curve(name, device, precision, compiles) / plain - 1).max()
            errors.append((f"{name} losses, {precision}{', compiled' * compiles}", error, limit))
    return errors


def attention_errors(device: torch.device, size: tuple[int, int]) -> list[tuple[str, float, float]]:
    torch.manual_seed(0)
    vit, frames = Backbone(Architecture()).eval(), Frames([picture(*size, seed) for seed in range(2)])
    plain, errors = Heads(Model(vit)).attention(frames), []
    for precision, limit in [("float32", 1e-4), ("float16", 1e-2)]:
        maps = Heads(Model(deepcopy(vit).to(device)), precision=precision).attention(frames).cpu()
        errors.append((f"attention, {precision}", (maps / plain - 1).abs().max().item(), limit))
    return errors


if __name__ == "__main__":
    chosen = choose_device()
    results = attention_errors(chosen, (720, 480)) + loss_errors(chosen, compiled=True)
    for what, found, most in results:
        print(f"{what} on {chosen}: largest relative error {found:.1e}, limit {most:.0e}")
    sys.exit(not all(found <= most for _, found, most in results))

"""Training ViT-S/16, from JPEG files or from batches that are ready, beside lightly and timm."""

import gc
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

import cv2
import torch
from joblib import cpu_count
from lightning import Callback, Trainer
from torch.utils.data import DataLoader, RandomSampler
from torchvision.datasets import ImageFolder

from benchmarks import peers
from benchmarks.pictures import jpeg_folder
from benchmarks.recipes import build, hardware_for, prepare
from benchmarks.timing import Row, Stopwatch, per_second
from vitgaze.models.backbone import Architecture
from vitgaze.training.images import read_image_set
from vitgaze.training.plan import Plan

IMAGENET = 1_281_167


class Timed(Callback):
    def __init__(self, stopwatch: Stopwatch) -> None:
        self.stopwatch = stopwatch

    def on_train_batch_end(self, trainer: Trainer, method: Any, *_: Any) -> None:
        trainer.should_stop = self.stopwatch.done(method.plan.batch_size)


def stopwatch(from_files: bool, device: torch.device) -> Stopwatch:
    return Stopwatch(8, 15) if from_files else Stopwatch(1, 4 if device.type == "cuda" else 15)


def ours(name: str, depth: int, batch_size: int, device: torch.device, from_files: bool) -> float:
    changes = {"freeze_epochs": 0} if name == "dino" else {}
    method = build(name, Architecture(depth), Plan(IMAGENET, 300, batch_size, classes=1000), **changes)
    timed = Timed(stopwatch(from_files, device))
    trainer, steps = prepare(method, hardware_for(device, workers="auto" if from_files else 0), timed)
    if not from_files:
        steps = repeat(method.transfer_batch_to_device(next(iter(steps)), trainer.strategy.root_device, 0))
        method.transfer_batch_to_device = lambda batch, *_: batch
    trainer.fit(method, steps)
    return timed.stopwatch.rate


def theirs(
    step: peers.Step, transform: Callable, batch_size: int, device: torch.device, from_files: bool
) -> float:
    images = ImageFolder(jpeg_folder(), transform)
    workers = min(16, cpu_count()) if from_files else 0
    sampler = RandomSampler(images, num_samples=IMAGENET)
    batches: Iterable = DataLoader(
        images, batch_size, sampler=sampler, num_workers=workers, pin_memory=from_files
    )
    if not from_files:
        views, labels = next(iter(batches))
        views = [view.to(device) for view in views] if isinstance(views, list) else views.to(device)
        batches = repeat((views, labels.to(device)))
    timer = stopwatch(from_files, device)
    for views, labels in batches:
        step(views, labels)
        if timer.done(batch_size):
            break
    return timer.rate


def augmentation() -> Row:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    images, augment = (
        read_image_set(jpeg_folder()).train,
        build("dino", Architecture(1), Plan(64, 10, 1)).augmentation(),
    )
    peer = ImageFolder(jpeg_folder(), peers.dino_transform())
    rate = per_second(lambda: [augment(images.read(index)) for index in range(64)], 64)
    baseline = per_second(lambda: [peer[index] for index in range(32)], 32)
    torch.set_num_threads(threads)
    return Row(
        "DINO augmentation, one core, 500 × 375 JPEG", "images/s", rate, "torchvision on PIL", baseline, 3
    )


def rows(device: torch.device) -> Iterator[Row]:
    yield augmentation()
    if device.type == "cpu":
        baseline = theirs(peers.dino_step(8, device), peers.dino_transform(), 4, device, False)
        yield Row(
            "DINO step, depth 8, batch 4",
            "images/s",
            ours("dino", 8, 4, device, False),
            "lightly",
            baseline,
            1.4,
        )
        return
    for name, batch_size, peer, step, transform, target in [
        ("dino", 512, "lightly", peers.dino_step, peers.dino_transform, 2),
        ("supervised", 1024, "timm loop", peers.deit_step, peers.deit_transform, 1.5),
    ]:
        for from_files in (False, True):
            rate = ours(name, 12, batch_size, device, from_files)
            gc.collect()  # ends the loader's workers
            # The peers do not accumulate, so they get the batch of one pass.
            baseline = theirs(step(12, device), transform(), batch_size // 4, device, from_files)
            path = (
                f"{name}, depth 12, {'JPEG files to updated weights' if from_files else 'data on the device'}"
            )
            yield Row(path, "images/s", rate, peer, baseline, target if from_files else None)

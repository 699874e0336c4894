"""The same recipes as their users would write them with lightly and with timm."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import timm
import torch
from lightly.loss import DINOLoss
from lightly.models.modules import DINOProjectionHead
from lightly.models.utils import get_weight_decay_parameters, update_momentum
from lightly.transforms.dino_transform import DINOTransform
from timm.data import Mixup, create_transform
from timm.loss import SoftTargetCrossEntropy
from timm.optim import create_optimizer_v2
from torch import Tensor, nn

Step = Callable[[Any, Tensor], None]


def dino_transform() -> Callable:
    return DINOTransform(n_local_views=8)


def deit_transform() -> Callable:
    options = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
    return create_transform(224, is_training=True, interpolation="bicubic", **options)


def _autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda")


def dino_step(depth: int, device: torch.device) -> Step:
    options = {"depth": depth, "num_classes": 0, "dynamic_img_size": True, "drop_path_rate": 0.1}
    student = nn.Sequential(timm.create_model("vit_small_patch16_224", **options), DINOProjectionHead(384))
    teacher = nn.Sequential(deepcopy(student[0]), DINOProjectionHead(384)).requires_grad_(False).eval()
    criterion = DINOLoss().to(device)
    student, teacher = student.to(device), teacher.to(device)
    decayed, plain = get_weight_decay_parameters([student])
    optimizer = torch.optim.AdamW([{"params": decayed}, {"params": plain, "weight_decay": 0}], 1e-4)

    def step(views: list[Tensor], labels: Tensor) -> None:
        views = [view.to(device, non_blocking=True) for view in views]
        large, small = torch.cat(views[:2]), torch.cat(views[2:])
        with _autocast(device):
            with torch.no_grad():
                targets = teacher(large).chunk(2)
            outputs = student[1](torch.cat([student[0](large), student[0](small)])).chunk(len(views))
            loss = criterion(targets, outputs, teacher_temp=0.04)
        loss.backward()
        nn.utils.clip_grad_norm_(student.parameters(), 3.0)
        optimizer.step()
        optimizer.zero_grad()
        update_momentum(student, teacher, 0.996)

    return step


def deit_step(depth: int, device: torch.device) -> Step:
    model = timm.create_model("deit_small_patch16_224", depth=depth, drop_path_rate=0.1).to(device)
    optimizer = create_optimizer_v2(model, "adamw", lr=1e-4, weight_decay=0.05)
    mix, criterion = Mixup(0.8, 1.0), SoftTargetCrossEntropy()

    def step(images: Tensor, labels: Tensor) -> None:
        images, targets = mix(images.to(device, non_blocking=True), labels.to(device, non_blocking=True))
        with _autocast(device):
            loss = criterion(model(images), targets)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step

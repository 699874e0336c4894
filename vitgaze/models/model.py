"""A network ready to be scored, with what is known of its origin."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD
from torch import Tensor, nn

from vitgaze.errors import InputError

Normalisation = tuple[tuple[float, ...], tuple[float, ...]]  # mean and standard deviation of RGB in 0 to 1
NORMALISATIONS: dict[str, Normalisation] = {
    "imagenet": (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD),
    "clip": (OPENAI_CLIP_MEAN, OPENAI_CLIP_STD),
    "half": ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    "none": ((0.0, 0.0, 0.0), (1.0, 1.0, 1.0)),
}


@dataclass(frozen=True, eq=False)
class Model:
    """A network, the normalisation that it was trained with, and how it is to be read."""

    network: Any  # any nn.Module that takes a batch of images
    labels: dict[str, Any] = field(default_factory=dict)  # any of name, epoch, model, method, seed, variant
    mean: tuple[float, ...] = IMAGENET_DEFAULT_MEAN
    std: tuple[float, ...] = IMAGENET_DEFAULT_STD
    readout: str | None = None  # by default, the first that the network allows
    stride: int = 1  # a video model sees every so-many-th frame


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Switch a network to eval mode, then give every submodule its own mode back."""
    modes = [(module, module.training) for _, module in network.named_modules(remove_duplicate=False)]
    network.eval()
    try:
        yield
    finally:
        for module, training in modes:  # parents first, since `train` also sets all that is below
            if module.training != training:
                module.train(training)


@contextmanager
def full_float32() -> Iterator[None]:
    """Keep all 23 bits of float32 in products, then put the caller's settings back.

    A GPU's convolutions keep only 10 by default, and `torch.set_float32_matmul_precision` cuts the rest.
    """
    backends: Any = torch.backends
    operations = [backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv]
    with ExitStack() as stack:
        for operation in operations:
            if operation.fp32_precision in ("tf32", "bf16"):
                stack.callback(setattr, operation, "fp32_precision", operation.fp32_precision)
                operation.fp32_precision = "ieee"
        yield


def keeping_random_state(device: torch.device) -> AbstractContextManager:
    """Put back PyTorch's random state afterwards, on the CPU and on this device."""
    return torch.random.fork_rng([device] if device.type == "cuda" else [])


def normalise(
    images: Tensor,
    mean: tuple[float, ...] = IMAGENET_DEFAULT_MEAN,
    std: tuple[float, ...] = IMAGENET_DEFAULT_STD,
) -> Tensor:
    """Turn (..., 3, height, width) from 0 to 255 into the float32 that a network expects."""
    constants = torch.tensor([[-m / s for m, s in zip(mean, std, strict=True)], [1 / (255 * s) for s in std]])
    shift, gain = constants.to(images.device, non_blocking=True)[..., None, None]
    return torch.addcmul(shift, images, gain)


def choose_device(name: str = "auto") -> torch.device:
    """Check that a device works. `auto` is a CUDA GPU where there is one, else the CPU."""
    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot use device '{name}': {str(error).splitlines()[0]}") from error
    return device


def with_float64(tensor: Tensor) -> Tensor:
    """Move a tensor to the CPU if it is on Apple's GPU, which has no float64."""
    return tensor.cpu() if tensor.device.type == "mps" else tensor

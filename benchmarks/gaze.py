"""From decoded frames to the 72 gaze points of ViT-S/16."""

from collections.abc import Callable, Iterator

import timm
import torch
import torch.nn.functional as F

from benchmarks import literal
from benchmarks.pictures import picture
from benchmarks.timing import Row, per_second
from vitgaze.models.backbone import Architecture, Backbone
from vitgaze.models.cpu.onednn import fast_products, has_bfloat16
from vitgaze.models.model import Model, normalise
from vitgaze.viewers.frames import Frames
from vitgaze.viewers.heads import Heads


def frame_flop(vit: Backbone, width: int, height: int) -> float:
    """In the matrix products of the patches and of all blocks but the last, which costs almost nothing."""
    shape = vit.architecture
    tokens = 1 + width * height // shape.patch_size**2
    block = 12 * shape.width + 2 * tokens
    return 2 * tokens * shape.width * (3 * shape.patch_size**2 + (shape.depth - 1) * block)


def rows(device: torch.device) -> Iterator[Row]:
    gpu = device.type == "cuda"
    (width, height), count = ((720, 480), 48) if gpu else ((688, 384), 8 * torch.get_num_threads())
    images = [picture(width, height, seed) for seed in range(count)]
    vit = Backbone(Architecture()).to(device).eval()
    plain = timm.create_model("vit_small_patch16_224", img_size=(height, width)).to(device).eval()

    def one_by_one(look: Callable) -> float:
        def work() -> None:
            for image in images[:4]:
                with torch.inference_mode():
                    look(normalise(torch.from_numpy(image).to(device).permute(2, 0, 1)[None])).cpu()

        return per_second(work, 4)

    baseline = one_by_one(lambda image: literal.gaze(vit, image))

    def rate(precision: str) -> float:
        heads = Heads(Model(vit, {"name": "random"}), precision=precision)
        return per_second(lambda: heads.look(Frames(images)), count, repeats=5)

    ours, path = rate("float32"), f"Frame → 72 gaze points, {width} × {height}"
    yield Row(path, "frames/s", ours, "literal", baseline, None if gpu else 7)
    if gpu:
        yield Row("The same in float16", "frames/s", rate("float16"), at_least=1500)
        return
    if has_bfloat16():
        yield Row("The same in bfloat16", "frames/s", rate("bfloat16"), "float32", ours, 1.8)
    yield Row("The same in float32", "frames/s", ours, "one timm forward pass", one_by_one(plain), 2.1)
    square = torch.randn(2048, 2048)
    with fast_products(device):
        flops = per_second(lambda: F.linear(square, square), 2 * len(square) ** 3, repeats=15)
    limit = flops / frame_flop(vit, width, height)
    yield Row(
        "The same", "frames/s", ours, "its arithmetic at the rate of one large matrix product", limit, 0.8
    )

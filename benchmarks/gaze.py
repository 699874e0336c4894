"""From decoded frames to the 72 gaze points of ViT-S/16."""

from collections.abc import Iterator

import timm
import torch

from benchmarks import literal
from benchmarks.pictures import picture
from benchmarks.timing import Row, per_second
from vitgaze.models.backbone import Architecture, Backbone
from vitgaze.models.model import Model, normalise
from vitgaze.viewers.heads import Heads
from vitgaze.viewers.viewer import Frames


def rows(device: torch.device) -> Iterator[Row]:
    gpu = device.type == "cuda"
    (width, height), count = ((720, 480), 48) if gpu else ((688, 384), 2)
    images = [picture(width, height, seed) for seed in range(count)]
    model = Model(Backbone(Architecture()).to(device).eval(), {"name": "random"})
    plain = timm.create_model("vit_small_patch16_224", img_size=(height, width)).to(device).eval()

    def one_by_one(look: torch.nn.Module) -> float:
        def work() -> None:
            for image in images[:8]:
                with torch.inference_mode():
                    look(normalise(torch.from_numpy(image).to(device).permute(2, 0, 1)[None])).cpu()

        return per_second(work, len(images[:8]))

    baseline = one_by_one(lambda image: literal.gaze(model.vit, image))
    for precision in ("float32", "float16") if gpu else ("float32",):
        heads = Heads(model, precision=precision)
        ours = per_second(lambda heads=heads: heads.look(Frames(images)), count, repeats=7)
        path = f"Frame → gaze, {width} × {height}, {precision}"
        yield Row(path, "frames/s", ours, "literal", baseline, None if gpu else 7)
    if not gpu:
        yield Row(path, "frames/s", ours, "one timm forward pass", one_by_one(plain), 1)

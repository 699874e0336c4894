"""Models that timm knows by name."""

import re
from typing import Any

import timm
import torch
from timm.layers import Format, HybridEmbed, PatchEmbed
from timm.models.eva import Eva
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor

from vitgaze.errors import InputError
from vitgaze.models.backbone import Architecture, Backbone
from vitgaze.models.model import Model

OFFICIAL = {"dino_s16": "vit_small_patch16_224.dino", "deit_s16": "deit_small_patch16_224.fb_in1k"}
# The paper's two methods, which keep DINO's position rule under any name.
METHODS = {
    "dino": re.compile(r"vit_(small|base)_patch(8|16)_224\.dino"),
    "supervised": re.compile(r"deit_(tiny|small|base)_patch16_(224|384)\.fb_in1k"),
}


def is_timm_name(name: str) -> bool:
    return name in OFFICIAL or name.startswith(("hf-hub:", "hf_hub:")) or timm.is_model(name)


def load_timm(name: str, weights: dict[str, Tensor] | None = None) -> Model:
    """Load a model by timm name (or `local-dir:…`), with these weights or else its own, downloaded once."""
    source = OFFICIAL.get(name, name)
    try:
        vit = create_timm(source, pretrained=weights is None)
        if weights is not None:
            vit.load_state_dict(weights)
    except Exception as error:  # timm and the hub client have no common error type
        raise InputError(f"Could not load the weights of '{name}': {error}") from error
    allow_any_size(vit)

    config = vit.pretrained_cfg
    timm_name = f"{config['architecture']}.{config.get('tag')}"
    method = next((method for method, names in METHODS.items() if names.fullmatch(timm_name)), None)
    labels = {"model": config["architecture"], "method": method}
    return Model(_as_backbone(vit) if method else vit.eval(), labels, config["mean"], config["std"])


def create_timm(source: str, **options: Any) -> Any:
    """Call `timm.create_model`, so that `allow_any_size` can then do its work."""
    with torch.device("meta"):
        outline = timm.create_model(source)
    if isinstance(outline, Eva):  # its rotary positions are fixed as it is built
        options["dynamic_img_size"] = True
    # timm's plain name runs some CLIP weights with another activation than they were trained with.
    notes = outline.pretrained_cfg.get("notes") or ()
    if options.get("pretrained") and any("natively QuickGELU" in note for note in notes):
        options["act_layer"] = "quick_gelu"
        if outline.pretrained_cfg.get("tag") == "openai":  # their only file that is no pickle
            options["pretrained_cfg_overlay"] = {"hf_hub_filename": "open_clip_model.safetensors"}
    return timm.create_model(source, **options)


def allow_any_size(network: Any) -> None:
    """Set what timm's `dynamic_img_size=True` sets in its ViTs, and `strict_img_size=False` in its Swins."""
    for module in network.modules():
        embedding = getattr(module, "patch_embed", None)
        if not isinstance(embedding, PatchEmbed | HybridEmbed):
            continue
        if isinstance(module, VisionTransformer | Eva):
            module.dynamic_img_size, embedding.strict_img_size = True, False
            embedding.flatten, embedding.output_fmt = False, Format.NHWC
        elif blocks := [block for block in module.modules() if hasattr(block, "dynamic_mask")]:
            embedding.strict_img_size = False
            for block in blocks:
                block.dynamic_mask = True


def _as_backbone(vit: VisionTransformer) -> Backbone:
    vit.reset_classifier(0)
    embedding, heads = vit.patch_embed, vit.blocks[0].attn.num_heads
    patch_size, image_size = embedding.patch_size[0], embedding.img_size[0]
    with torch.device("meta"):  # no weights are drawn, only to be replaced
        backbone = Backbone(Architecture(len(vit.blocks), vit.embed_dim, heads, patch_size, image_size))
    backbone.load_state_dict(vit.state_dict(), assign=True)
    return backbone.eval()

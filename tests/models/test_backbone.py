import pytest
import timm
import torch
import torch.nn.functional as F

from benchmarks import literal
from tests.models.maps import class_attention
from vitgaze.models.backbone import Architecture, Backbone, resize_positions


def sharp(vit):
    """Fresh weights attend almost evenly, which would hide mistakes."""
    for parameter in vit.parameters():
        parameter.data.add_(torch.randn_like(parameter), alpha=0.2)
    return vit.eval()


@pytest.mark.parametrize(("rows", "columns"), [(6, 6), (14, 20), (30, 14), (2, 61), (45, 30)])
def test_positions_are_resized_by_dinos_scale_factor(rows, columns):
    table = torch.randn(14, 14, 5, generator=torch.Generator().manual_seed(0))
    scale = ((rows + 0.1) / 14, (columns + 0.1) / 14)
    expected = F.interpolate(table.permute(2, 0, 1)[None], scale_factor=scale, mode="bicubic")[0].permute(
        1, 2, 0
    )
    torch.testing.assert_close(resize_positions(table, rows, columns), expected)
    assert resize_positions(table, 14, 14) is table


@pytest.mark.parametrize("depth", [1, 3])
def test_the_short_forward_pass_is_timms_in_values_and_gradients(depth):
    torch.manual_seed(depth)
    architecture = Architecture(depth, 24, 3, 8, 32)
    ours, images = sharp(Backbone(architecture)), torch.randn(2, 3, 32, 32)
    theirs = timm.create_model("vit_small_patch16_224", num_classes=0, **architecture.timm_arguments())
    theirs.load_state_dict(ours.state_dict())
    outputs = [vit(images) for vit in (ours, theirs)]
    torch.testing.assert_close(*outputs)
    gradients = [
        torch.autograd.grad(out.sin().sum(), list(vit.parameters()))
        for out, vit in zip(outputs, (ours, theirs), strict=True)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_drop_path_rises_with_depth_and_keeps_the_mean():
    torch.manual_seed(0)
    vit = Backbone(Architecture(3, 8, 1, 8, 8), drop_path=0.4)
    scales = vit._branch_scales(torch.empty(20_000))
    torch.testing.assert_close(
        (scales == 0).float().mean((1, 2)), torch.tensor([0, 0.2, 0.4]), atol=0.01, rtol=0
    )
    torch.testing.assert_close(scales.mean((1, 2)), torch.ones(3), atol=0.02, rtol=0)
    assert not torch.equal(scales[2, 0], scales[2, 1])


@pytest.mark.parametrize("drop_path", [0.0, 0.5, 0.98])
def test_packed_sizes_and_skipped_branches_change_neither_values_nor_gradients(drop_path):
    torch.manual_seed(0)
    vit = sharp(Backbone(Architecture(4, 24, 3, 8, 32), drop_path)).train()
    groups = [torch.randn(2, 3, 32, 32), torch.randn(5, 3, 16, 24)]

    def plain(images):
        x = vit._pos_embed(vit.patch_embed(images))
        for block, scales in zip(vit.blocks, vit._branch_scales(images)[..., None, None], strict=True):
            x = x + scales[0] * block.attn(block.norm1(x))
            x = x + scales[1] * block.mlp(block.norm2(x))
        return vit.norm(x)[:, 0]

    for seed in range(8):
        results = []
        for forward in (lambda: vit(*groups), lambda: torch.cat([*map(plain, groups)])):
            torch.manual_seed(seed)
            features = forward()
            results.append([features, *torch.autograd.grad(features.sin().sum(), list(vit.parameters()))])
        torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


def test_a_network_that_is_learning_is_read_without_drop_path():
    torch.manual_seed(0)
    vit, images = sharp(Backbone(Architecture(3, 24, 2, 8, 32), drop_path=0.9)), torch.randn(4, 3, 32, 32)
    assert torch.equal(class_attention(vit.train(), images), class_attention(vit.eval(), images))


@pytest.mark.parametrize("size", [(32, 32), (16, 56), (48, 24)])
def test_class_attention_is_the_first_row_of_the_full_matrix(size):
    torch.manual_seed(0)
    vit, images = sharp(Backbone(Architecture(3, 24, 2, 8, 32))), torch.randn(2, 3, *size)
    maps = class_attention(vit, images)
    assert maps.shape == (2, 3, 2, size[0] // 8, size[1] // 8)
    torch.testing.assert_close(maps, literal.attention(vit, images))

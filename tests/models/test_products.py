import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F

from benchmarks import agreement, literal
from tests.models.maps import class_attention
from vitgaze.models.backbone import Architecture, Backbone
from vitgaze.models.cpu import onednn
from vitgaze.models.model import Model, normalise
from vitgaze.viewers.frames import Frames
from vitgaze.viewers.heads import Heads

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="PyTorch has no oneDNN")
CPU = torch.device("cpu")


@pytest.fixture
def calls(monkeypatch):
    """Sends every product through oneDNN, whatever its size and the processor, and lists them."""
    made, linear = [], onednn._linear
    monkeypatch.setattr(onednn, "_mkl_is_slow", lambda: True)
    monkeypatch.setattr(onednn, "FEWEST_MULTIPLICATIONS", 1)
    monkeypatch.setattr(onednn, "FEWEST_TOKENS", 2)
    monkeypatch.setattr(onednn, "LOGITS_AT_ONCE", 100)
    monkeypatch.setattr(onednn, "_linear", lambda *args: made.append(args[0].shape) or linear(*args))
    return made


def laid_out_somehow(rng, *shape):
    """Dense, transposed, or every second number of something larger."""
    values = torch.randn(*shape, 2)[..., 0]
    return [values, values.contiguous(), values.movedim(0, -1).contiguous().movedim(-1, 0)][rng.integers(3)]


def test_linear_layers_keep_their_values_and_gradients_in_any_layout(calls):
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    for _ in range(300):
        *rows, inputs, outputs = rng.choice([1, 2, 5, 33], rng.integers(2, 5)).tolist()
        shapes = [(*rows, inputs), (outputs, inputs), (outputs,)][: rng.integers(2, 4)]
        operands = [laid_out_somehow(rng, *shape).requires_grad_() for shape in shapes]
        upstream = laid_out_somehow(rng, *rows, outputs)
        calls.clear()
        with onednn.fast_products(CPU):
            fast = F.linear(*operands)
        ours, theirs = (
            [out, *torch.autograd.grad(out, operands, upstream)] for out in (fast, F.linear(*operands))
        )
        assert calls
        torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dropout_p": 0.0, "attn_mask": None},
        {"scale": 2.0},
        {"is_causal": True},
        {"attn_mask": torch.eye(23)},
    ],
)
def test_attention_is_pytorchs_with_any_options(calls, options):
    torch.manual_seed(0)
    operands = 3 * torch.randn(2, 23, 3, 4, 8).permute(2, 0, 3, 1, 4)
    with torch.no_grad(), onednn.fast_products(CPU):
        fast = F.scaled_dot_product_attention(*operands, **options)
    torch.testing.assert_close(
        fast, F.scaled_dot_product_attention(*operands, **options), atol=1e-4, rtol=1e-4
    )
    assert bool(calls) == (not options or "dropout_p" in options)


def test_mixed_precision_in_training_is_left_to_pytorch(calls):
    with torch.autocast("cpu", torch.bfloat16), onednn.fast_products(CPU):
        assert F.linear(torch.ones(2, 3), torch.ones(4, 3)).dtype == torch.bfloat16
    assert not calls


def test_class_attention_is_unchanged_for_our_networks_and_timms(calls):
    torch.manual_seed(0)
    architecture, images = Architecture(3, 24, 2, 8, 32), torch.randn(2, 3, 32, 32)
    ours = Backbone(architecture).eval()
    for parameter in ours.parameters():
        parameter.data.add_(torch.randn_like(parameter), alpha=0.2)
    theirs = timm.create_model("vit_small_patch16_224", num_classes=0, **architecture.timm_arguments())
    theirs.load_state_dict(ours.state_dict())
    for vit in (ours, theirs.eval()):
        calls.clear()
        with onednn.fast_inference(CPU):
            maps = class_attention(vit, images)
        torch.testing.assert_close(maps, literal.attention(ours, images))
        assert (6, 12) in calls  # a piece of one head's queries


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_packed_weights_give_pytorchs_maps_and_follow_a_network_that_learns(calls, monkeypatch, precision):
    if precision == "bfloat16" and not onednn.has_bfloat16():
        pytest.skip("this processor has no bfloat16")
    monkeypatch.setattr(onednn, "MOST_PACKED", 40_000)  # some layers are left as they are
    torch.manual_seed(0)
    model = Model(Backbone(Architecture(3, 24, 2, 8, 32)), {"name": "learner"})
    frames = Frames(list(np.random.default_rng(0).integers(0, 256, (3, 32, 40, 3), np.uint8)))
    heads = Heads(model, precision=precision)
    for _ in range(2):
        for parameter in model.network.parameters():
            parameter.data.add_(torch.randn_like(parameter), alpha=0.1)
        images = normalise(torch.from_numpy(np.stack(frames.images)).movedim(-1, 1))
        plain = literal.attention(model.network, images).flatten(1, 2)
        error = (heads.attention(frames) / plain - 1).abs().mean()
        assert error < 1e-5 if precision == "float32" else 1e-4 < error < 0.02
    assert calls


@pytest.mark.parametrize("method", ["dino", "supervised"])
def test_training_follows_the_same_losses(calls, monkeypatch, method):
    fast = agreement.loss_curve(method, CPU, "32-true", compiled=False, drop_path=0.2)
    assert calls
    monkeypatch.setattr(onednn, "_mkl_is_slow", lambda: False)
    plain = agreement.loss_curve(method, CPU, "32-true", compiled=False, drop_path=0.2)
    np.testing.assert_allclose(fast, plain, rtol=1e-4)

import torch


def state(run):
    return torch.load(run / "last.ckpt", weights_only=True)["state_dict"]


def assert_same_weights(first, second, tolerance=0.0):
    first, second = state(first), state(second)
    if tolerance:
        # The key bias has no true gradient, so Adam turns its rounding noise into full steps.
        for weights in (first, second):
            for name in [name for name in weights if name.endswith("qkv.bias")]:
                weights[name] = weights[name].view(3, -1)[::2]
    torch.testing.assert_close(first, second, atol=tolerance, rtol=0)

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import vitgaze
from tests.models.reading.test_readouts import noise, small_resnet, small_swin, timm_vit
from tests.scoring.tiny import QUICK, network
from tests.studies.synthetic import frame_number, write_study
from vitgaze import InputError
from vitgaze.commands.config.overrides import for_hydra
from vitgaze.scoring.controls import untrained_twins
from vitgaze.viewers.registry import load_viewers


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return vitgaze.load_study(write_study(tmp_path_factory.mktemp("study")))


def state(module):
    """Describe every attribute, hook and weight of a module, and PyTorch's random state."""
    attributes = [
        {name: repr(value) for name, value in vars(part).items() if name != "_modules"}
        for part in module.modules()
    ]
    weights = {name: (value.dtype, value.tolist()) for name, value in module.state_dict().items()}
    return attributes, weights, torch.get_rng_state().tolist()


def test_live_modules_are_scored_and_come_back_as_they_were(study):
    vit, resnet = timm_vit(dynamic_img_size=False, drop_path_rate=0.5), small_resnet().double()
    vit.blocks[0].eval().attn.fused_attn = False
    both = nn.ModuleList([vit, resnet])
    before = state(both)
    results = vitgaze.analyse(
        study, [resnet, {"mine": vit, "mine@rollout": vit}], **QUICK | {"sample_frames": 1, "frame_step": 1}
    )
    assert state(both) == before

    board = results.tables["leaderboard"].dropna(subset="readout").set_index("name")["readout"]
    assert board.to_dict() == {
        "resnet10t": "features",
        "mine": "class",
        "mine@rollout": "rollout",
        "untrained resnet10t-d4-w16@features": "features",
        "untrained vit_tiny_patch16_224/8-d3-w24-h2-32px": "class",
        "untrained vit_tiny_patch16_224/8-d3-w24-h2-32px@rollout": "rollout",
    }
    shifted = results.scores.query("control == 'shifted'")
    assert set(shifted["control_of"]) == {"resnet10t", "mine", "mine@rollout"}


@pytest.mark.parametrize(
    ("fixed", "flexible"),
    [
        (lambda: timm_vit(dynamic_img_size=False), timm_vit),
        (small_swin, lambda: small_swin(strict_img_size=False)),
    ],
)
def test_a_timm_module_built_for_one_size_sees_whole_frames(fixed, flexible):
    first, second = fixed(), flexible()
    second.load_state_dict(first.state_dict())
    ours, timms = (viewer.attention(noise(160, 96)) for viewer in load_viewers([first, second]))
    assert torch.equal(ours, timms)


class OwnEmbedding(nn.Module):
    def __init__(self):
        super().__init__()
        self.vit = timm_vit(dynamic_img_size=False, class_token=False, global_pool="avg")

    def forward(self, images):
        return self.vit.blocks(self.vit.patch_embed(images) + self.vit.pos_embed)


def test_a_module_that_calls_parts_of_a_timm_network_keeps_its_size():
    assert load_viewers(OwnEmbedding())[0].attention(noise(160, 96)).shape == (2, 6, 4, 4)


def test_two_readouts_of_one_run_are_two_models(study, tmp_path):
    files = [network(tmp_path, seed=seed) for seed in (1, 2)]
    results = vitgaze.analyse(
        study, [*files, files[0] + "@mean"], **QUICK, clusters={"k": 2}, untrained=False
    )
    models = results.scores.query("kind == 'vit'")[["name", "variant", "readout"]].drop_duplicates()
    assert models.to_numpy().tolist() == [
        [files[0], "dino-d3-p16", "class"],
        [files[1], "dino-d3-p16", "class"],
        [files[0] + "@mean", "dino-d3-p16@mean", "mean"],
    ]
    assert set(results.tables["cluster_heads"]["family"]) == {"dino", "dino@mean"}
    with pytest.raises(InputError, match="twice"):
        vitgaze.score(study, [files[0], files[0] + "@class"], **QUICK)


def redness(image, earlier=()):
    return image[..., 0] - image[..., 1]


def test_any_entry_can_be_named(tmp_path):
    file = network(tmp_path, seed=None)
    entries = [
        f"{file}@name=My model",
        {"other": f"{file}@rollout", "red": vitgaze.Saliency("a", redness)},
        "numpy:flipud@name=up",
    ]
    labels = pd.concat([viewer.labels[:1] for viewer in load_viewers(entries)])
    assert list(labels["name"]) == ["My model", "other", "red", "up"]
    assert list(labels["variant"][:2]) == ["My model", "other"]
    viewers = load_viewers({"a@rollout": file, "b@mean": f"{file}@mean", "c@336px": file})
    found = [(viewer.labels["name"][0], viewer.readout) for viewer in viewers]
    assert found == [("a@rollout", "rollout"), ("b@mean", "mean"), ("c@336px", "class")]
    assert (
        for_hydra("models=['a,b.pth'@mean@name=ViT-S 1.0,gbvs]")
        == "models=['a,b.pth@mean@name=ViT-S 1.0','gbvs']"
    )


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ("gbvs@rollout", "no network, so it takes no @rollout"),
        ("dino_s16@mean@rollout", "gives the readout twice"),
        ("dino_s16@arch=resnet18", "no checkpoint file"),
        (redness, "Wrap a function in vitgaze.Saliency"),
        ({"a@norm=own": nn.Conv2d(3, 3, 1)}, "@norm= takes imagenet"),
    ],
)
def test_a_wrong_entry_is_refused(entry, reason):
    with pytest.raises(InputError, match=reason):
        load_viewers(entry)


def test_a_saliency_function_can_ask_for_earlier_frames(study):
    seen = {}

    def record(image, earlier):
        seen[frame_number(image)] = [frame_number(one) for one in earlier]
        return redness(image)

    vitgaze.score(study, [vitgaze.Saliency("motion", record, earlier_frames=2)], **QUICK | {"frame_step": 4})
    assert seen == {0: [], 4: [2, 3], 8: [6, 7]}
    assert load_viewers("numpy:add@earlier=3")[0].earlier_frames == 3


def test_an_untrained_twin_keeps_nothing_that_was_learned():
    first, second, frames = small_resnet(), small_resnet(), noise(96, 64)
    second(5 + torch.randn(4, 3, 32, 32))  # so that the batch norms have statistics
    [one], [other] = (untrained_twins(load_viewers(resnet)) for resnet in (first, second))
    assert torch.equal(one.attention(frames), other.attention(frames))
    assert np.isfinite(one.look(frames)).all()
    assert second.bn1.running_mean.any()

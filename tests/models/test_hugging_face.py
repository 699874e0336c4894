"""Models of the transformers library. Their weights are random, except for DINOv2's."""

import json
from itertools import product

import numpy as np
import pytest
import torch
import transformers as hf
from scipy.stats import spearmanr

import vitgaze
from tests.models.reading.test_readouts import as_input, noise, rollout
from tests.scoring.tiny import QUICK
from tests.studies.synthetic import write_study
from vitgaze import InputError
from vitgaze.models.model import NORMALISATIONS, Model, normalise
from vitgaze.scoring import extract
from vitgaze.scoring.cache import Cache
from vitgaze.scoring.extract import MapConsumer, extract_scanpaths
from vitgaze.scoring.settings import Settings
from vitgaze.viewers.frames import Frames
from vitgaze.viewers.registry import load_viewers

TEXT = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
SMALL = TEXT | {"image_size": 32, "patch_size": 8}
MEAN, STD = (0.2, 0.4, 0.6), (0.5, 0.25, 0.125)
DINOV2 = ["facebook/dinov2-small", "vit_small_patch14_dinov2.lvd142m"]


def saved(network, folder, processor=hf.ViTImageProcessor):
    """Save a network whose attention is far from uniform, with a normalisation of its own."""
    torch.manual_seed(0)
    for weight in network.parameters():
        if weight.ndim > 1:
            torch.nn.init.normal_(weight, std=0.3)
    network.eval().save_pretrained(folder)
    processor(image_mean=MEAN, image_std=STD).save_pretrained(folder)
    network.set_attn_implementation("eager")
    return str(folder)


@pytest.mark.parametrize(
    ("make", "tower", "others"),
    [
        (lambda: hf.ViTForImageClassification(hf.ViTConfig(**SMALL)), "vit", 1),
        (lambda: hf.DeiTModel(hf.DeiTConfig(**SMALL)), "", 2),
        (lambda: hf.CLIPModel(hf.CLIPConfig(text_config=TEXT, vision_config=SMALL)), "vision_model", 1),
        (lambda: hf.SiglipModel(hf.SiglipConfig(text_config=TEXT, vision_config=SMALL)), "vision_model", 0),
    ],
    ids=["vit", "deit", "clip", "siglip"],
)
def test_attention_equals_the_librarys_own(tmp_path, make, tower, others):
    network, frames = make(), noise(40, 24)
    [viewer] = load_viewers(saved(network, tmp_path))
    np.testing.assert_allclose([viewer.model.mean, viewer.model.std], [MEAN, STD], atol=1e-6)
    output = network.get_submodule(tower)(
        as_input(frames, viewer), interpolate_pos_encoding=True, output_attentions=True
    )
    matrices = torch.cat(output.attentions, dim=1)
    expected = matrices[:, :, 0, others:] if others else matrices.mean(2)
    torch.testing.assert_close(viewer.attention(frames), expected.unflatten(-1, (3, 5)), atol=1e-4, rtol=1e-3)
    assert torch.allclose(
        load_viewers({"a@norm=clip": network})[0].attention(frames),
        load_viewers(f"{tmp_path}@norm=clip")[0].attention(frames),
        atol=1e-4,
    )


def test_the_cache_tells_readouts_and_settings_apart(tmp_path):
    folder = saved(hf.ViTModel(hf.ViTConfig(**SMALL)), tmp_path)
    first, again, *others = load_viewers([folder, folder, f"{folder}@mean", f"{folder}@norm=half"])
    again.attention(noise(32, 32))
    assert first.fingerprint == again.fingerprint
    assert len({viewer.fingerprint for viewer in [first, *others]} - {None}) == 3


def test_a_masked_autoencoder_sees_every_patch_in_order(tmp_path):
    mae = hf.ViTMAEModel(hf.ViTMAEConfig(**SMALL))
    [viewer], frames = load_viewers(saved(mae, tmp_path / "mae")), noise(32, 32)
    vit = hf.ViTModel(hf.ViTConfig(**SMALL), add_pooling_layer=False)
    vit.load_state_dict(mae.state_dict())
    [plain] = load_viewers(Model(vit, mean=MEAN, std=STD))
    torch.testing.assert_close(viewer.attention(frames), plain.attention(frames), atol=1e-4, rtol=1e-3)
    load_viewers({"live@norm=half": mae})
    assert mae.config.mask_ratio == 0.75


@pytest.mark.parametrize(
    "make",
    [
        lambda: hf.ResNetModel(hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 16], depths=[1, 1, 1])),
        lambda: hf.ConvNextModel(hf.ConvNextConfig(hidden_sizes=[8, 8, 16], depths=[1, 1, 1], num_stages=3)),
        lambda: hf.SwinModel(hf.SwinConfig(embed_dim=8, depths=[1, 1, 1], num_heads=[1, 1, 1])),
    ],
    ids=["resnet", "convnext", "swin"],
)
def test_feature_strength_equals_the_length_of_the_librarys_last_hidden_state(tmp_path, make):
    network, frames = make(), noise(320, 256, count=1)
    [viewer] = load_viewers(saved(network, tmp_path))
    last = network(as_input(frames, viewer), output_hidden_states=True).hidden_states[-1]
    maps = viewer.attention(frames)
    assert maps.shape == (1, 3, 16, 20)
    torch.testing.assert_close(
        maps[:, -1].flatten(1), last.norm(dim=1 if last.ndim == 4 else 2).flatten(1), atol=1e-3, rtol=1e-3
    )


def test_what_cannot_be_read_is_refused_with_its_reason(tmp_path):
    hf.BertModel(hf.BertConfig(**TEXT, vocab_size=4)).save_pretrained(tmp_path / "bert")
    with pytest.raises(InputError, match="a bert model, which takes no images"):
        load_viewers(tmp_path / "bert")

    hf.ViTModel(hf.ViTConfig(**SMALL)).save_pretrained(tmp_path / "vit")
    with pytest.raises(InputError, match=r"how .* normalises images.*preprocessor_config.json"):
        load_viewers(tmp_path / "vit")
    entry, file = f"{tmp_path / 'vit'}@norm=half", tmp_path / "vit" / "config.json"
    assert load_viewers(entry)[0].model.mean == NORMALISATIONS["half"][0]

    config = json.loads(file.read_text())
    file.write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(InputError, match=r"incomplete: .*2.* is missing"):
        load_viewers(entry)
    file.write_text(json.dumps(config | {"model_type": "mine", "auto_map": {"AutoModel": "mine.Model"}}))
    with pytest.raises(InputError, match="needs code of its own"):
        load_viewers(entry)


def test_dinov2_and_its_timm_twin_give_the_same_maps_at_their_training_size():
    frames = noise(518, 518, count=1)
    ours, timms = (viewer.attention(frames) for viewer in load_viewers(DINOV2))
    torch.testing.assert_close(ours, timms, atol=1e-5, rtol=1e-3)


def test_dinov2_and_its_timm_twin_rank_heads_alike(shared):
    study = vitgaze.load_study(shared / "data/office/study.yaml")
    scores = vitgaze.score(study, DINOV2, **QUICK | {"frame_step": 60, "max_pixels": 150528}, untrained=False)
    ours, timms = (scores.query("name == @name and subset == 'all'")["mds_distance"] for name in DINOV2)
    assert spearmanr(ours, timms).statistic > 0.9


@pytest.fixture(scope="module")
def videomae(tmp_path_factory):
    network = hf.VideoMAEModel(hf.VideoMAEConfig(**SMALL, num_frames=4))
    return network, saved(network, tmp_path_factory.mktemp("videomae"), hf.VideoMAEImageProcessor)


@pytest.mark.parametrize(
    ("options", "earlier", "seen"),
    [
        ("", 3, [0, 1, 2, 3]),
        ("", 1, [0, 0, 0, 1]),
        ("@stride=2", 6, [0, 2, 4, 6]),
        ("@stride=2@rollout", 3, [0, 0, 1, 3]),
    ],
)
def test_a_video_model_gives_the_maps_of_its_last_time_step(videomae, options, earlier, seen):
    (network, folder), images = videomae, noise(32, 32, earlier + 1).images
    [viewer] = load_viewers(folder + options)
    video = normalise(torch.from_numpy(np.stack(images))[seen].permute(0, 3, 1, 2), MEAN, STD)
    matrices = network(video[None], output_attentions=True).attentions
    expected = (rollout(matrices) if "rollout" in options else torch.cat(matrices, dim=1)).mean(2)[..., 16:]
    maps = viewer.attention(Frames(images[-1:], [images[:-1]]))
    torch.testing.assert_close(maps.flatten(2), expected, atol=1e-4, rtol=1e-3)


class Kept(MapConsumer):
    def __init__(self, step):
        self.step, self.maps = step, {}

    def wanted_frames(self, viewer, clip):
        return range(0, 12, self.step)

    def add(self, clip, frame, maps):
        [self.maps[clip.name, frame]] = maps.values()


def test_a_video_models_maps_depend_on_no_frame_step_batch_or_resumption(videomae, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    clips = vitgaze.load_study(write_study(tmp_path, clips=("a", "b"), frames=12)).clips
    [viewer] = load_viewers(videomae[1] + "@stride=2")
    images = list(clips[0].stimulus.frames(range(12)))
    alone = [viewer.predict(Frames([images[n]], [images[:n]])) for n in range(12)]
    assert not torch.allclose(alone[8].maps, viewer.attention(Frames([images[8]])), atol=1e-3)

    for step, batch in product([1, 5], [1, 7, 256]):
        monkeypatch.setattr(extract, "BATCH_FRAMES", batch)
        kept = Kept(step)
        extract_scanpaths(clips, [viewer], Settings(frame_step=step), [kept], progress=False)
        for clip, frame in product("ab", range(0, 12, step)):  # the two clips show the same frames
            torch.testing.assert_close(kept.maps[clip, frame], alone[frame].maps[0])

    gaze, cache = np.concatenate([one.gaze for one in alone]).swapaxes(0, 1), Cache()
    cache.write(cache.entry("gaze", [viewer], clips[:1], np.arange(12)), np.zeros_like(gaze[:, :7]))
    resumed = extract_scanpaths(clips, [viewer], Settings(), cache=cache, progress=False).points["a"]
    assert not resumed[:, :7].any()
    np.testing.assert_array_equal(resumed[:, 7:], gaze[:, 7:])

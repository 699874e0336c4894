import logging
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch

import vitgaze
from tests.scoring.tiny import QUICK, network
from tests.studies.synthetic import write_study
from vitgaze.scoring import extract, held_out, human_space
from vitgaze.scoring.cache import Cache
from vitgaze.scoring.settings import Settings
from vitgaze.viewers.gbvs.viewer import Gbvs
from vitgaze.viewers.heads import Heads
from vitgaze.viewers.networks import load_models

OPTIONS = QUICK | {"frame_step": 1, "clusters": {"k_max": 3}}


@pytest.fixture
def seen(monkeypatch, tmp_path):
    """Frames that each network has really looked at, by its method."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    counts, attention = Counter(), Heads.attention

    def counting(self, frames):
        counts[self.model.labels.get("method", "untrained")] += len(frames.images)
        return attention(self, frames)

    monkeypatch.setattr(Heads, "attention", counting)
    return counts


def assert_same(first, second):
    assert first.tables.keys() == second.tables.keys() >= {"scores", "leaderboard"}
    for name in first.tables:
        pd.testing.assert_frame_equal(first.tables[name], second.tables[name], obj=name)


def test_only_what_is_new_is_computed(tmp_path, seen):
    study, models = write_study(tmp_path), [network(tmp_path), network(tmp_path, "supervised")]
    vitgaze.analyse(study, models[:1], **OPTIONS)
    assert seen == {"dino": 10, "untrained": 10}
    write_study(tmp_path, seed=1, participants=5)
    cached = vitgaze.analyse(study, models, **OPTIONS)
    assert seen == {"dino": 10, "untrained": 10, "supervised": 10}
    assert "cluster_heads" in cached.tables
    assert_same(cached, vitgaze.analyse(study, models, cache=False, **OPTIONS))


@pytest.mark.parametrize("change", ["weights", "video", "frame_step", "max_pixels", "damage"])
def test_a_changed_input_is_never_served_stale(tmp_path, seen, monkeypatch, change):
    study, model, options = write_study(tmp_path), network(tmp_path), dict(OPTIONS)
    vitgaze.analyse(study, model, **options)
    if change == "weights":
        monkeypatch.setattr(torch, "manual_seed", lambda seed: None)
        assert network(tmp_path) == model
    elif change == "video":
        write_study(tmp_path, size=(130, 96))
    elif change == "damage":
        for entry in tmp_path.glob("cache/vitgaze/scanpaths/*"):
            entry.write_bytes(entry.read_bytes()[:150])
    else:
        options[change] = {"frame_step": 2, "max_pixels": 4000}[change]
    again = vitgaze.analyse(study, model, **options)
    assert seen["dino"] > 10
    assert_same(again, vitgaze.analyse(study, model, cache=False, **options))


@pytest.mark.parametrize("change", ["model", "people", "frame_step", "bootstrap"])
def test_fits_and_resamples_are_kept_until_what_they_rest_on_changes(tmp_path, seen, monkeypatch, change):
    study, model = write_study(tmp_path), network(tmp_path)
    options = QUICK | {"frame_step": 1, "bootstrap": 3, "information": False, "untrained": False}
    first = vitgaze.analyse(study, model, **options)
    with monkeypatch.context() as patch:
        patch.delattr(held_out, "_resample")
        patch.delattr(human_space, "left_out_distances")
        assert_same(vitgaze.analyse(study, model, **options), first)
    if change == "model":
        model = network(tmp_path, seed=2)
    elif change == "people":
        write_study(tmp_path, seed=1)
    else:
        options[change] += 1
    again = vitgaze.analyse(study, model, **options)
    assert_same(again, vitgaze.analyse(study, model, cache=False, **options))


def test_a_job_that_dies_within_a_clip_carries_on_from_there(tmp_path, seen, monkeypatch):
    monkeypatch.setattr(extract, "BATCH_FRAMES", 3)
    monkeypatch.setattr(extract, "SAVE_SECONDS", 0)
    study, models = write_study(tmp_path, size=(128, 128)), [network(tmp_path), "gbvs"]
    options = OPTIONS | {"clusters": {"only": {"method": []}}}
    dying = vitgaze.Saliency("dies", lambda image: image[..., 0] if seen["dino"] < 9 else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        vitgaze.analyse(study, [*models, dying], **options)
    seen.clear()
    resumed = vitgaze.analyse(study, models, **options)
    assert seen["dino"] == 1
    assert_same(resumed, vitgaze.analyse(study, models, cache=False, **options))


@pytest.fixture
def gaze(tmp_path, seen):
    clips = vitgaze.load_study(write_study(tmp_path, size=(128, 128), frames=2)).clips[:1]
    return lambda viewer, cached=True: extract.extract_scanpaths(
        clips, [viewer], Settings(), (), Cache(cached), False
    ).points["a"]


@pytest.mark.parametrize("base", [Heads, Gbvs])
def test_a_subclass_is_not_served_another_viewers_scanpaths(tmp_path, gaze, base):
    class Moved(base):
        by = 1

        def look(self, frames):
            return super().look(frames) + self.by

    class MovedAndCached(Moved):
        fingerprint = base.fingerprint

    arguments = load_models(network(tmp_path)) if base is Heads else [{"still": "I"}]
    plain, further, patched = gaze(base(*arguments)), Moved(*arguments), base(*arguments)
    further.by, patched.look = 2, further.look
    for viewer, by in [(Moved(*arguments), 1), (MovedAndCached(*arguments), 1), (further, 2), (patched, 2)]:
        np.testing.assert_array_equal(gaze(viewer), plain + by)
    assert type(further.for_stills()) is Moved


@pytest.mark.parametrize("change", ["weights", "hook"])
def test_a_network_changed_in_place_is_watched_again(tmp_path, gaze, change):
    viewer = Heads(*load_models(network(tmp_path)))
    before, norm = gaze(viewer), viewer.model.network.blocks[0].norm1
    if change == "weights":
        norm.weight.data[::2] = 0
    else:
        norm.register_forward_hook(lambda module, inputs, output: output.flip(-1))
    np.testing.assert_array_equal(gaze(viewer), gaze(viewer, cached=False))
    assert not np.array_equal(gaze(viewer), before)


def test_an_entry_with_changed_numbers_is_rebuilt(tmp_path, gaze, seen):
    viewer = Heads(*load_models(network(tmp_path)))
    right = gaze(viewer)
    (entry,) = tmp_path.glob("cache/vitgaze/scanpaths/*")
    whole = entry.read_bytes()
    entry.write_bytes(whole[:130] + b"\x01" * 8 + whole[138:])
    np.testing.assert_array_equal(gaze(viewer), right)
    assert entry.read_bytes() == whole


@pytest.mark.parametrize("blocked", ["elsewhere", "elsewhere/vitgaze/scanpaths"])
def test_an_unwritable_cache_is_named_and_the_job_goes_on(tmp_path, gaze, monkeypatch, caplog, blocked):
    viewer = Heads(*load_models(network(tmp_path)))
    right = gaze(viewer, cached=False)
    (tmp_path / blocked).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / blocked).touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "elsewhere"))
    with caplog.at_level(logging.WARNING):
        np.testing.assert_array_equal(gaze(viewer), right)
    assert caplog.text.count("The cache cannot be written") == 1

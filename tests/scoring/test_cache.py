from collections import Counter

import pandas as pd
import pytest
import torch

import vitgaze
from tests.scoring.test_analyses import QUICK, network
from tests.studies.synthetic import write_study
from vitgaze.scoring import watch
from vitgaze.viewers.heads import Heads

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


def test_a_job_that_dies_within_a_clip_carries_on_from_there(tmp_path, seen, monkeypatch):
    monkeypatch.setattr(watch, "BATCH_PIXELS", 3 * 128 * 128)
    monkeypatch.setattr(watch, "SAVE_SECONDS", 0)
    study, models = write_study(tmp_path, size=(128, 128)), [network(tmp_path), "gbvs"]
    options = OPTIONS | {"clusters": {"only": {"method": []}}}
    dying = vitgaze.Saliency("dies", lambda image: image[..., 0] if seen["dino"] < 9 else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        vitgaze.analyse(study, [*models, dying], **options)
    seen.clear()
    resumed = vitgaze.analyse(study, models, **options)
    assert seen["dino"] == 4
    assert_same(resumed, vitgaze.analyse(study, models, cache=False, **options))

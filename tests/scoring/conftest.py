"""One job with every analysis, which the tests of each of them read."""

from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image

import vitgaze
from tests.scoring.tiny import QUICK, network
from vitgaze.analysis.popout import search_array


@pytest.fixture(scope="session")
def demo():
    return vitgaze.load_study("demo")


@pytest.fixture(scope="session")
def long_demo(demo):
    """The demo with its first clip shown again, which makes it long enough for information gain."""
    again = replace(demo.clips[0], name="again")
    return replace(demo, clips=(*demo.clips, again), viewing_sigma=30)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return [network(folder, seed=1), network(folder, "supervised"), network(folder, seed=2)]


@pytest.fixture(scope="session")
def stills(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stills")
    for seed in range(3):
        Image.fromarray(search_array("size", seed, 128).image).save(folder / f"animal{seed}.png")
    rows = [(f"animal{n}.png", 0, "animal", "eye", "eye", 63.5 + 30 * n, 63.5) for n in range(2)]
    columns = ["clip", "frame", "person", "target", "part", "x", "y"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "targets.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def job(long_demo, models, stills):
    options = QUICK | {"popout_arrays": 2, "sample_frames": 2, "images": stills / "animal2.png"}
    return vitgaze.analyse(long_demo, [*models, "gbvs"], clusters={"k": 3}, stills=stills, **options)

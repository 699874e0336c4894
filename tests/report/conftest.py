"""A small version of the whole paper: a grid is trained, scored on two studies, and reported."""

from types import SimpleNamespace

import pandas as pd
import pytest
import yaml
from PIL import Image

from tests.report.names import CLIP, GROUPS, STUDY
from tests.studies.synthetic import write_study
from tests.training.conftest import TINY, TINY_DINO
from vitgaze.analysis.popout import search_array
from vitgaze.commands.cli import main


def awkward_study(folder):
    """Its names would be markup, a formula or TeX if they were not kept as text."""
    path = write_study(folder, participants=6, frames=4, participants_table="participant,group\n")
    people = {"participant": [f"p{n + 1}" for n in range(6)], "group": GROUPS * 2}
    pd.DataFrame(people).to_csv(folder / "participants.csv", index=False)
    pd.read_csv(folder / "gaze.csv").assign(clip=CLIP).to_csv(folder / "gaze.csv", index=False)
    names = {"name": STUDY, "clips": [{"name": CLIP, "video": "a.mp4"}], "reference_group": GROUPS[0]}
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | names))
    return path


def write_stills(folder):
    folder.mkdir()
    for seed in range(2):
        Image.fromarray(search_array("size", seed, 128).image).save(folder / f"animal{seed}.png")
    rows = "".join(f"animal{n}.png,0,animal,eye,eye,{40 + 30 * n},64\n" for n in range(2))
    (folder / "targets.csv").write_text("clip,frame,person,target,part,x,y\n" + rows)
    return folder


@pytest.fixture(scope="session")
def paper(tmp_path_factory):
    root = tmp_path_factory.mktemp("paper")
    study, stills, grid = awkward_study(root / "study"), write_stills(root / "stills"), root / "my grid"
    gaze = ["gaze=custom", f"gaze.path={study}"]
    for method, seed in [("dino", 1), ("dino", 2), ("supervised", 1), ("supervised", 2)]:
        recipe = [*TINY, *(TINY_DINO if method == "dino" else []), "model.heads=3", "epochs=1"]
        assert main(["train", f"method={method}", f"seed={seed}", *recipe, *gaze, f"out={grid}"]) == 0
    score = ["score", "logger=none", "report=false", "max_pixels=3072", "bootstrap=10", "sample_frames=1"]
    first = [f"models=[{grid},gbvs]", "gaze=demo", "frame_step=5", f"stills={stills}", f"images={stills}"]
    first += ["clusters.only={method:[dino]}", "clusters.k=3", "popout_arrays=1"]
    second = [f"models=[{grid}]", *gaze, "clusters.only={method:[none]}", "popout_arrays=0"]
    for name, settings in [("first", first), ("second", second)]:
        assert main([*score, *settings, f"out={root / name}"]) == 0
    return SimpleNamespace(
        root=root, grid=grid, study=study, stills=stills, first=root / "first", second=root / "second"
    )

import av
import numpy as np
import pandas as pd
import pytest
import timm
import torch

import vitgaze
from tests.scoring.test_own_model import red
from tests.studies.synthetic import write_study
from vitgaze.commands.cli import main
from vitgaze.report.plotting.overlay import WIDTH
from vitgaze.results.schema import VIEWER
from vitgaze.results.tables import read_table


def decoded(folder):
    [path] = folder.glob("*.mp4")
    with av.open(path) as video:
        return [
            frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)
        ], video.duration / av.time_base


def test_a_clip_shows_the_best_heads_where_they_were_scored(paper, tmp_path):
    run = sorted(paper.grid.glob("*dino*"))[0]
    command = ["look", f"models=[{run},gbvs]", "gaze=demo", "clips=[picnic]", "frame_step=5"]
    assert main([*command, f"results={paper.first}", f"out={tmp_path}"]) == 0
    gaze, results = read_table(tmp_path / "look-gaze.csv"), vitgaze.read_results(paper.first)
    best = results.scores.query("subset == 'all' and name == @run.name").nsmallest(5, "mds_distance")
    assert gaze[["layer", "head"]].head(5).to_numpy().tolist() == best[["layer", "head"]].to_numpy().tolist()
    rows = gaze.merge(results.scanpaths.labels[VIEWER].reset_index())
    assert len(rows) == 4 * 6
    np.testing.assert_allclose(
        rows[["x", "y"]], results.scanpaths.points["picnic"][rows["index"], rows.frame // 5]
    )
    frames, seconds = decoded(tmp_path)
    assert (len(frames), seconds) == (4, pytest.approx(2))


def test_people_are_drawn_where_they_looked_on_that_frame(tmp_path):
    rows = [(f"p{n}", "a", t / 50, 80 + 15 * (t // 5), 10 + 12 * n) for n in range(3) for t in range(15)]
    study = write_study(
        tmp_path, frames=3, gaze=pd.DataFrame(rows, columns=["participant", "clip", "time", "x", "y"])
    )
    assert main(["look", "models=[]", "gaze=custom", f"gaze.path={study}", f"out={tmp_path / 'out'}"]) == 0
    for number, frame in enumerate(decoded(tmp_path / "out")[0]):
        lit = [
            frame[round(10.5 * WIDTH / 128), round((x + 0.5) * WIDTH / 128), 0] > 128 for x in (80, 95, 110)
        ]
        assert lit == [place == number for place in range(3)]


def test_groups_on_images_are_those_of_the_results(paper, tmp_path):
    command = ["look", f"models=[{paper.grid}]", f"input={paper.stills}", f"results={paper.first}"]
    assert main([*command, "groups=[G1,G3]", f"out={tmp_path}"]) == 0
    tables = vitgaze.read_results(paper.first).tables
    kept = (
        tables["picture_viewers"]
        .merge(tables["pictures"])
        .query("source == 'image' and name in ['dino G1', 'dino G3']")
    )
    found = read_table(tmp_path / "look-01.csv")
    assert (
        found[["clip", "name", "x", "y"]].to_numpy().tolist()
        == kept[["title", "name", "x", "y"]].to_numpy().tolist()
    )
    assert (tmp_path / "look-01.png").exists()


def test_maps_are_headed_by_the_run_without_its_hash(paper, tmp_path):
    [run] = paper.grid.glob("*dino*-s1-*")
    assert main(["look", f"models=[{run}]", f"input={paper.stills}", "heads=[L1H3]", f"out={tmp_path}"]) == 0
    assert ">vit_s-dino-d2-s1 L1H3<" in (tmp_path / "look-01.svg").read_text(encoding="utf-8")


def test_any_video_with_a_named_head(paper, tmp_path):
    run, video = next(paper.grid.glob("*dino*")), paper.study.with_name("a.mp4")
    assert main(["look", f"models=[{run}]", f"input={video}", "heads=[L1H3]", f"out={tmp_path}"]) == 0
    assert read_table(tmp_path / "look-gaze.csv")[["frame", "layer", "head"]].to_numpy().tolist() == [
        [n, 1, 3] for n in range(4)
    ]
    assert len(decoded(tmp_path)[0]) == 4


def test_a_saliency_model_is_shown(paper, tmp_path):
    model = f"{red.__module__}:red"
    assert main(["look", f"models=[{model}]", f"input={paper.stills}", f"out={tmp_path}"]) == 0
    found = read_table(tmp_path / "look-gaze.csv")[["name", "x", "y"]]
    assert found.to_numpy().tolist() == [[model, 33.5, 25.5]] * 2


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("heads=[L3H1]", "has no head L3H1"),
        ("heads=[best]", "Cannot read the head"),
        ("groups=[G1]", "needs `results=`"),
        ("gaze=demo", "Give either"),
        ("models=[]", "nothing to show"),
        ("frame_step=0", "frame_step"),
    ],
)
def test_bad_settings_are_refused(paper, tmp_path, capsys, setting, cause):
    assert main(["look", f"models=[{paper.grid}]", f"input={paper.stills}", f"out={tmp_path}", setting]) == 1
    assert cause in capsys.readouterr().err


def test_the_layers_of_a_cnn_can_be_shown(tmp_path):
    torch.save(timm.create_model("test_resnet").state_dict(), tmp_path / "cnn.pth")
    write_study(tmp_path, frames=2)
    models = f"models=[{tmp_path / 'cnn.pth'}@arch=test_resnet@name=my CNN]"
    assert (
        main(["look", models, "heads=[L1H1,L4H1]", f"input={tmp_path / 'a.mp4'}", f"out={tmp_path / 'out'}"])
        == 0
    )
    gaze = read_table(tmp_path / "out" / "look-gaze.csv")
    assert gaze[["name", "layer", "frame"]].to_numpy().tolist() == [
        ["my CNN", layer, frame] for frame in (0, 1) for layer in (1, 4)
    ]
    assert gaze["x"].between(0, 127).all()

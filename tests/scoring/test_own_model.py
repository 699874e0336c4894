import numpy as np
import pandas as pd
import pytest
import torch

import vitgaze
from tests.scoring.tiny import QUICK, Stare, network
from tests.studies.synthetic import write_study
from vitgaze.commands.cli import main
from vitgaze.report.figures.gaze_on_frames import gaze_on_frames
from vitgaze.report.figures.groups import groups
from vitgaze.report.figures.mds_plane import mds_plane
from vitgaze.report.figures.viewing import viewing
from vitgaze.scoring.controls import untrained_twins
from vitgaze.viewers.heads import Heads
from vitgaze.viewers.networks import load_models


def red(image):
    """Peaks in the middle of the red quarter of a numbered frame, at a quarter of its resolution."""
    y, x = np.ogrid[: len(image) // 4, : image.shape[1] // 4]
    return np.exp(-((x - 8) ** 2 + (y - 6) ** 2) / 20)


@pytest.fixture
def study(tmp_path):
    rows = pd.MultiIndex.from_product(
        [["p1", "p2", "p3"], ["a"], np.arange(50) / 50], names=["participant", "clip", "time"]
    )
    points = np.random.default_rng(0).normal((33.5, 25.5), 4, (150, 2))
    return write_study(tmp_path, gaze=pd.DataFrame(points, rows, ["x", "y"]).reset_index())


def test_a_function_is_scored_and_gets_map_metrics(study, tmp_path):
    models = [
        vitgaze.Saliency("red", red),
        vitgaze.Saliency("opposite", lambda image: red(image)[::-1, ::-1]),
    ]
    results = vitgaze.analyse(
        study, [*models, network(tmp_path)], map_metrics=True, **QUICK | {"frame_step": 2}
    )
    np.testing.assert_array_equal(results.scanpaths.points["a"][0], [[33.5, 25.5]] * 5)
    assert results.tables["leaderboard"].query("kind != 'human'").name.iloc[0] == "red"
    metrics = results.tables["map_metrics"].set_index("name")
    assert (metrics.kind.value_counts().to_dict(), set(metrics.frames)) == (
        {"vit": 18, "control": 18, "saliency": 2},
        {5},
    )
    good, bad = metrics.loc["red"], metrics.loc["opposite"]
    assert (good.auc > 0.95, good.cc > 0.8, good.nss > 3, bad.nss < 0, good.kl < bad.kl) == (True,) * 5
    assert good.shuffled_auc == pytest.approx(0.5, abs=0.05)  # it knows only where people always look


def test_the_command_imports_it_by_name(study, tmp_path, capsys):
    command = ["score", "gaze=custom", f"gaze.path={study}", "logger=none", "popout_arrays=0", "bootstrap=5"]
    command += ["report=false"]
    assert main([*command, f"models=[{__name__}:red]", f"out={tmp_path / 'out'}"]) == 0
    assert capsys.readouterr().out.count(f"\n{__name__}:red ") == 1
    assert main([*command, "models=[absent.module:red]", f"out={tmp_path / 'out'}"]) == 1
    assert "Cannot import 'absent.module:red'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("predict", "message"), [(lambda image: image, "2-D map"), (lambda image: [[np.nan]], "not finite")]
)
def test_a_bad_map_is_refused(study, predict, message):
    with pytest.raises(vitgaze.InputError, match=message):
        vitgaze.score(study, vitgaze.Saliency("bad", predict), **QUICK)


def test_a_viewer_with_a_kind_of_its_own_is_in_every_comparison(tmp_path):
    stare = Stare("poet", (10, 10))
    stare.labels["kind"] = "language model"
    results = vitgaze.analyse("demo", [stare], **QUICK | {"sample_frames": 1})
    tables = results.tables
    assert "poet" in set(tables["group_tests"].second) & set(tables["viewing_tests"].second)
    assert "poet" in set(tables["viewing_by_cohort"].cohort) & set(tables["switching"].cohort)
    [pool] = vitgaze.read_pools([results])
    for draw in (groups, mds_plane, viewing, gaze_on_frames):
        assert "poet" in set(draw(pool)[0].numbers.cohort)


@pytest.mark.parametrize("kind", ["human", None])
def test_a_viewer_cannot_pass_for_a_person_or_have_no_kind(study, kind):
    stare = Stare("odd", (10, 10))
    stare.labels["kind"] = kind
    with pytest.raises(vitgaze.InputError, match="`kind`"):
        vitgaze.score(study, [stare], **QUICK)


def test_each_shape_gets_one_untrained_twin_that_keeps_nothing_learned(tmp_path):
    viewers = [
        Heads(*load_models(network(tmp_path, *shape)))
        for shape in [("dino", 2), ("supervised", 2), ("dino", 3)]
    ]
    for parameter in viewers[1].model.network.parameters():
        parameter.data.add_(1)
    twins = untrained_twins(viewers)
    assert [twin.labels.name[0] for twin in twins] == [
        f"untrained ViT/16-d{depth}-w24-h6-64px" for depth in (2, 3)
    ]
    torch.testing.assert_close(
        twins[0].model.network.state_dict(), untrained_twins(viewers[:1])[0].model.network.state_dict()
    )

"""The reports that `train`, a sweep and `score` write by themselves, cut to one figure for speed."""

import html
import re
import shlex
import shutil

import pytest

import vitgaze
from tests.training.conftest import TINY
from vitgaze.commands.cli import main
from vitgaze.report import page
from vitgaze.report.figures.groups import groups
from vitgaze.report.section import NoData, Section


@pytest.fixture(autouse=True)
def sections(monkeypatch):
    shown = [Section(1, "Groups", groups, False)]
    monkeypatch.setattr(page, "sections", lambda: shown)
    return shown


@pytest.fixture
def again(paper, tmp_path):
    """A copy of the grid, and the command of one of its finished runs."""
    grid = shutil.copytree(paper.grid, tmp_path / "it's a grid")
    recipe = [key for key in TINY if key != "report=false"] + ["model.heads=3", "epochs=1"]
    return grid, [
        "train",
        "method=supervised",
        *recipe,
        "gaze=custom",
        f"gaze.path={paper.study}",
        f"out={grid}",
    ]


def test_a_run_reports_and_gives_a_command_that_holds_heads_out(again, tmp_path, capsys):
    grid, command = again
    assert main(command) == 0
    [report] = grid.glob("*/report.html")
    assert f"Report: {report}" in capsys.readouterr().out
    given = html.unescape(re.search("<pre>(.*)</pre>", report.read_text(encoding="utf-8"))[1])
    quick = ["logger=none", "report=false", "popout_arrays=0", "sample_frames=0", "bootstrap=0"]
    assert main([*shlex.split(given)[1:], *quick, f"out={tmp_path / 'held'}"]) == 0
    [pool] = vitgaze.read_pools([report.parent, tmp_path / "held"])
    assert report.parent.name in set(pool.leaderboard["name"])


def test_bad_input_in_a_figure_fails_the_command_and_no_data_does_not(stored, sections):
    def raising(error):
        def draw(pool):
            raise error

        return [Section(1, "Figure", draw, False)]

    sections[:] = raising(NoData("Score a ViT."))
    assert main(["report", "runs=scored"]) == 0
    sections[:] = raising(vitgaze.InputError("A head is scored twice."))
    assert main(["report", "runs=scored"]) == 1
    assert "could not be drawn: A head is scored twice." in (stored / "scored/report.html").read_text("utf-8")


def test_a_sweep_writes_one_report_and_its_jobs_none(again):
    grid, command = again
    assert main([*command, "-m"]) == 0
    assert list(grid.rglob("report.html")) == [grid / "report.html"]
    assert "Folders (4)" in (grid / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("change", ["none", "fewer runs", "lost figure", "cut page", "ids shown"])
def test_a_finished_sweep_is_drawn_again_only_if_its_report_would_change(again, sections, change):
    grid, command = again
    drawn = []
    sections[:] = [Section(1, "Groups", lambda pool: drawn.append(pool) or groups(pool), False)]
    vitgaze.write_report(grid, grid, participant_ids=change == "ids shown")
    if change == "fewer runs":
        shutil.rmtree(next(grid.glob("*-dino-*")))
    elif change == "lost figure":
        next(grid.glob("report-figures/*.pdf")).unlink()
    elif change == "cut page":
        (grid / "report.html").write_bytes((grid / "report.html").read_bytes()[:-200])
    assert main([*command, "-m"]) == 0
    assert len(drawn) == (1 if change == "none" else 2)


def test_a_fault_in_drawing_hides_nothing_and_no_report_outlives_its_results(
    paper, tmp_path, sections, capsys
):
    command = [
        "score",
        "models=[]",
        "gaze=custom",
        f"gaze.path={paper.study}",
        "logger=none",
        f"out={tmp_path}",
    ]
    sections.insert(0, Section(0, "Broken", lambda pool: 1 / 0, False))
    assert main(command) == 0
    assert "Scores: " in capsys.readouterr().out
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "ZeroDivisionError" in text
    assert "<figure" in text
    del sections[1]
    assert main(["report", f"runs={tmp_path}"]) == 1

    assert main([*command, "report=false"]) == 0
    assert not (tmp_path / "report.html").exists()
    sections.append(None)  # now the page itself fails
    assert main(command) == 0
    assert "The results are saved, but there is no report" in capsys.readouterr().err

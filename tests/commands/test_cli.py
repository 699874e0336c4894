import os
import re
import shutil
import subprocess
import sys
from itertools import chain

import pytest
import yaml

from tests.studies.synthetic import write_study
from vitgaze.commands.cli import COMMANDS, main
from vitgaze.commands.config.compose import ROOT
from vitgaze.results.tables import read_table


def composed(capsys, *arguments):
    assert main([*arguments, "--cfg"]) == 0
    return yaml.safe_load(capsys.readouterr().out)


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert COMMANDS[command] in capsys.readouterr().out


def test_each_experiment_is_listed_by_the_one_command_that_takes_it(capsys):
    listed = {}
    for command in COMMANDS:
        main([command, "--help"])
        for choices in re.findall(r"^experiment=(.+)", capsys.readouterr().out, re.MULTILINE):
            listed[command] = choices.split("|")
    assert sorted(chain(*listed.values())) == sorted(file.stem for file in ROOT.glob("experiments/*.yaml"))
    assert (listed["compare"], listed["score"]) == (["measured"], ["official", "paper_clusters"])


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
def test_a_reader_that_leaves_early_gets_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "vitgaze", "score", "--help"]
    with os.fdopen(writing) as pipe:
        done = subprocess.run(command, cwd=ROOT, stdout=pipe, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "")


def test_help_and_a_mistyped_override_load_no_torch():
    script = "from vitgaze.commands.cli import main; import sys; main(['-h']); main(['train', 'dpeth=8']); "
    done = subprocess.run(
        [sys.executable, "-c", script + "sys.exit('torch' in sys.modules)"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "Error: Unknown setting 'dpeth'. Did you mean 'depth'?\n")


@pytest.mark.parametrize(
    "path", ["my data/é [1]/a=b.yaml", "it's (new), really", "C:\\data\\", "${x}", "007", "true"]
)
def test_paths_arrive_as_the_shell_passed_them(capsys, path):
    config = composed(capsys, "score", "gaze=custom", f"gaze.path={path}", f"out={path}")
    assert config["gaze"]["path"] == config["out"] == path


@pytest.mark.parametrize(
    ("written", "models"),
    [
        ("[]", []),
        ("dino_s16", ["dino_s16"]),
        ("[dino_s16, runs/é [2]/a=b.ckpt]", ["dino_s16", "runs/é [2]/a=b.ckpt"]),
        ("['a,b.pth',gbvs]", ["a,b.pth", "gbvs"]),
    ],
)
def test_lists_of_models(capsys, written, models):
    assert composed(capsys, "score", "gaze=demo", f"models={written}")["models"] == models


@pytest.mark.parametrize(("method", "batch_size", "warmup"), [("dino", 512, 10), ("supervised", 1024, 5)])
def test_the_papers_recipes(capsys, method, batch_size, warmup):
    config = composed(capsys, "train", "experiment=paper", f"method={method}", "data.root=x", "gaze=none")
    assert (config["epochs"], config["batch_size"], config["image_size"]) == (300, batch_size, 224)
    assert (config["method"]["warmup_epochs"], config["method"]["lr"]) == (warmup, 5e-4)


@pytest.mark.parametrize("experiment", ["paper", "laptop"])
def test_a_grid_has_36_jobs(tmp_path, monkeypatch, capsys, experiment):
    jobs = []
    monkeypatch.setattr("vitgaze.commands.sweep._run_job", lambda cfg: jobs.append(cfg) or 0)
    assert (
        main(["train", f"experiment={experiment}", "data.root=x", "gaze=none", f"out={tmp_path}/a, b"]) == 0
    )
    assert len({(job.method.name, job.depth, job.seed) for job in jobs}) == len(jobs) == 36
    assert {job.out for job in jobs} == {f"{tmp_path}/a, b"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "method.lrr=1"], "Did you mean 'method.lr'?"),
        (["train", "method=dinno"], "dino supervised"),
        (["train", "depth=4,8"], "Add -m to sweep"),
        (["train", "depth", "8"], "key=value"),
        (["train", "data=folder", "data.root=x"], "must specify 'gaze'"),
        (["train", "data=folder", "gaze=none"], "add data.root=…"),
        (["train", "-m", "data=folder", "gaze=none", "seed=1,2"], "add data.root=…"),
        (["train", "-m", "dpeth=4,8"], "Did you mean 'depth'?"),
        (["score"], "must specify 'gaze'"),
        (["score", "gaze=none"], "needs a study"),
        (["score", "gaze=custom", "gaze.path=no/study.yaml"], "no/study.yaml"),
        (["score", "gaze=demo", "models=[dino_s61]"], "Unknown model 'dino_s61'"),
        (["score", "gaze=demo", "frame_step=0"], "frame_step=0"),
    ],
)
def test_a_mistake_gets_one_message(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 1
    error = capsys.readouterr().err
    assert message in error
    assert error.count("Error: ") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda gaze: gaze.rename(columns={"x": "horizontal"}), "horizontal"),
        (lambda gaze: gaze[gaze.participant < "p3"], "at least three participants"),
        (lambda gaze: gaze.assign(time=gaze.time + 500), "overlap"),
    ],
)
def test_an_unusable_study_gets_one_message(tmp_path, capsys, spoil, message):
    study = write_study(tmp_path)
    spoil(read_table(tmp_path / "gaze.csv")).to_csv(tmp_path / "gaze.csv", index=False)
    assert main(["score", "models=[]", "gaze=custom", f"gaze.path={study}", f"out={tmp_path / 'out'}"]) == 1
    assert message in capsys.readouterr().err


def test_an_installed_package_is_configured_like_a_checkout(tmp_path, monkeypatch, capsys):
    arguments = ["score", "experiment=official", "gaze=demo", "models=[gbvs]", "report=false"]
    expected = composed(capsys, *arguments)
    for folder in ("conf", "experiments"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for package in ("models", "report"):  # they lie beside conf/ once installed, and share a setting's name
        (tmp_path / package).mkdir()
    monkeypatch.setattr("vitgaze.commands.config.compose.ROOT", tmp_path)
    assert composed(capsys, *arguments) == expected


@pytest.mark.parametrize("arguments", ["--cfg depth=4", "depth=4 --cfg", "--cfg job depth=4"])
def test_cfg_may_stand_anywhere(arguments, capsys):
    assert main(["train", *arguments.split()]) == 0
    assert yaml.safe_load(capsys.readouterr().out)["depth"] == 4

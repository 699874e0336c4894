"""`compare` with a launcher. A stand-in for sbatch keeps the scripts, and the tests run their jobs."""

import os
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import submitit
import torch
from submitit.core.utils import DelayedSubmission

import vitgaze
from tests.scoring.squares import write_square_study
from tests.scoring.tiny import network
from vitgaze.commands.cli import main
from vitgaze.models.checkpoints import load_checkpoint
from vitgaze.models.snapshot import save_snapshot
from vitgaze.viewers.heads import Heads

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="submitit needs POSIX")

SBATCH = """#!/bin/sh
number=$(ls "$(dirname "$0")/queue" | wc -l | tr -d ' ')
cp "$1" "$(dirname "$0")/queue/10$number"
echo "Submitted batch job 10$number"
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_square_study(tmp_path_factory.mktemp("study"), 10, stills=True, people=4)


@pytest.fixture
def queue(tmp_path, monkeypatch):
    """The folder of submitted scripts. The user leaves with Ctrl-C as soon as the command waits."""
    (tmp_path / "bin/queue").mkdir(parents=True)
    for name, text in {"sbatch": SBATCH, "srun": ""}.items():
        (tmp_path / "bin" / name).write_text(text)
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)

    def interrupt(job):
        raise KeyboardInterrupt

    monkeypatch.setattr(submitit.Job, "wait", interrupt)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "bin/queue"


@pytest.fixture
def run_job(monkeypatch):
    """Run a submitted job here, and count the frames that it shows to networks."""
    frames, attention = Counter(), Heads.attention

    def counting(viewer, shown):
        frames["shown"] += len(shown.images)
        return attention(viewer, shown)

    def run(out, job):
        frames.clear()
        DelayedSubmission.load(out / f".jobs/logs/{job}_submitted.pkl").result()
        return frames["shown"]

    monkeypatch.setattr(Heads, "attention", counting)
    return run


def flags(script):
    lines = [line.removeprefix("#SBATCH --") for line in script.read_text().splitlines() if "#SBATCH" in line]
    return dict(line.split("=", 1) for line in lines)


def test_the_gathering_job_computes_no_frame_and_equals_a_plain_comparison(study, stored, queue, run_job):
    sweep = stored / "interrupted"  # two runs
    models = [f"{sweep}@rollout@name=mine", "tests.scoring.squares:bright"]
    command = ["compare", f"studies=[{study}]", f"models=[{','.join(models)}]", "untrained=true"]
    command += ["cache=false", "report=false"]
    launcher = ["launcher=slurm", "hydra.launcher.partition=short", "hydra.launcher.gpus_per_node=0"]
    assert main([*command, *launcher]) == 130

    scoring, gathering = flags(queue / "100"), flags(queue / "101")
    assert scoring["array"] == "0-1%2"
    assert (gathering["dependency"], gathering["kill-on-invalid-dep"]) == ("afterok:100", "yes")
    for job in (scoring, gathering):
        assert job.items() >= {"partition": "short", "cpus-per-task": "4", "mem": "32GB"}.items()
        assert "gpus-per-node" not in job

    [out] = queue.parents[1].glob("outputs/*")
    assert [run_job(out, job) for job in ("100_0", "100_1", "101")] == [20, 10, 0]  # they share a twin
    assert main([*command, "out=plain"]) == 0
    gathered, plain = (vitgaze.read_results(f"{folder}/squares").tables for folder in (out, "plain"))
    assert gathered.keys() == plain.keys() >= {"scores", "information", "differences"}
    for name, table in plain.items():
        pd.testing.assert_frame_equal(gathered[name], table)


def test_a_failed_model_is_named_and_the_finished_work_is_kept(study, queue, run_job, tmp_path, capsys):
    good, bad = (network(tmp_path, depth=1, seed=seed) for seed in (1, 2))
    model = load_checkpoint(Path(bad))
    with torch.no_grad():  # finite, so that it loads, but its attention overflows
        model.network.blocks[0].attn.qkv.weight.mul_(1e30)
    save_snapshot(model.network, model.labels, Path(bad))
    command = ["compare", f"studies=[{study}]", f"models=[{good},{bad}]", "report=false"]
    local = ["hydra/launcher=submitit_local", "hydra.launcher.submitit_folder=logs"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(submitit.Job, "wait", lambda job: job._process.wait())
        assert main([*command, *local]) == 1
    [out] = tmp_path.glob("outputs/*")
    _, reason, log = (
        capsys.readouterr().err.partition(f"{bad} failed: ")[2].partition("is not finite.\n  See ")
    )
    assert reason
    assert "Traceback" in Path(log.splitlines()[0]).read_text()
    assert not (out / "squares").exists()

    network(tmp_path, depth=1, seed=2)
    assert main([*command, "launcher=slurm", "hydra.launcher.gpus_per_node=0"]) == 130
    assert [run_job(out, job) for job in ("100_0", "100_1")] == [0, 10]


def test_jobs_that_ask_for_a_gpu_never_fall_back_to_the_cpu(study, queue, tmp_path):
    assert main(["compare", f"studies=[{study}]", "models=[gbvs]", "launcher=slurm", "out=out"]) == 130
    for job in ("100", "101"):
        assert flags(queue / job)["gpus-per-node"] == "1"
        assert DelayedSubmission.load(f"out/.jobs/logs/{job}_submitted.pkl").args[0]["device"] == "cuda"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("models=[gbvs,dino_s61]", "Unknown model 'dino_s61'"),
        ("models=[gbvs,gbvs]", "twice"),
        ("studies=[none.yaml]", "none.yaml does not exist"),
        ("out=bin/srun/out", "not a writable folder"),
        ("hydra.launcher.partiton=gpu", "Unknown setting"),
    ],
)
def test_a_mistake_stops_before_anything_is_submitted(study, queue, tmp_path, capsys, mistake, message):
    assert main(["compare", f"studies=[{study}]", "launcher=slurm", mistake]) == 1
    assert message in capsys.readouterr().err
    assert not list(queue.iterdir())
    assert not (tmp_path / "outputs").exists()


def test_a_machine_without_slurm_is_refused(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["compare", "launcher=slurm"]) == 1
    assert "needs sbatch" in capsys.readouterr().err

"""`vitgaze compare launcher=slurm`: one job for each model, then one that gathers them.

Each model's job fills a cache inside `out`. The gathering job is a plain `compare` that finds it all there.
"""

import io
import logging
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from vitgaze.commands.compare import compare_and_report, compare_with
from vitgaze.errors import InputError
from vitgaze.models.hugging_face import is_transformers_folder
from vitgaze.models.pretrained import OFFICIAL
from vitgaze.report.plotting.style import slug
from vitgaze.results.manifest import digest
from vitgaze.results.output import check_output
from vitgaze.scoring.pipeline import check_labels, check_out
from vitgaze.viewers.entry import parse_entry
from vitgaze.viewers.heads import Heads
from vitgaze.viewers.networks import model_files
from vitgaze.viewers.registry import load_viewers

log = logging.getLogger(__name__)

CACHE = ".jobs/cache"  # in `out`
NEVER_TRIMMED = 1e9  # gigabytes
NO_OUTPUT = {"out": None, "save_to": None}
# The launcher's settings that submitit takes without the prefix `slurm_`.
GENERIC = (
    *("name", "timeout_min", "stderr_to_stdout"),
    *("nodes", "tasks_per_node", "gpus_per_node", "cpus_per_task", "mem_gb"),
)


def run(settings: dict[str, Any], launcher: dict[str, Any]) -> int:
    """Submit the jobs, wait for them, and return the exit code."""
    on_slurm = launcher["_target_"].endswith("SlurmLauncher")
    if on_slurm and not (shutil.which("sbatch") and shutil.which("srun")):
        raise InputError("launcher=slurm needs sbatch and srun. Run the command on the cluster's login node.")
    tag = digest(settings | {"cache": True})[:8]  # no date, so that a rerun finds the earlier work
    out = Path(settings["out"] or f"outputs/compare-{tag}").expanduser()
    _check_all_but_models(settings, out)
    models = _models_with_jobs(settings)
    settings = settings | {"out": out, "device": _device(settings, launcher)} | _shared_cache(settings, out)

    executor = _executor(launcher, out, on_slurm)
    try:
        jobs = executor.map_array(_ScoreModel(), [settings | {"models": [model]} for model in models])
        gathering = _submit_after(jobs, executor, launcher, settings) if on_slurm else None
    except (FailedJobError, FailedSubmissionError) as error:
        raise InputError(f"SLURM refused a job: {error}") from error
    for model, job in zip(models, jobs, strict=True):
        log.info("Job %s: %s", job.job_id, model)
    if gathering:
        log.info("Job %s then gathers them in %s, even if you stop this command.", gathering.job_id, out)
    log.info("Logs: %s", executor.folder)

    if failed := [model for model, job in zip(models, jobs, strict=True) if _failed(job, model)]:
        raise InputError(
            f"{len(failed)} of {len(jobs)} models failed, so nothing was compared. The finished work is "
            f"kept: run the command again, or change it and add out={out}."
        )
    gathering = gathering or executor.submit(_Gather(), settings)  # only SLURM has dependencies
    if _failed(gathering, "The gathering"):
        return 1
    print(gathering.result(), end="")
    return 0


class _ScoreModel(submitit.helpers.Checkpointable):
    """Fills the cache. As a `Checkpointable` it is requeued at its time limit, and goes on from there."""

    def __call__(self, settings: dict[str, Any]) -> None:
        compare_with(settings | NO_OUTPUT | {"table": None, "bootstrap": 0})


class _Gather(submitit.helpers.Checkpointable):
    """Writes the results and the report, and returns what a plain `compare` prints."""

    def __call__(self, settings: dict[str, Any]) -> str:
        with redirect_stdout(io.StringIO()) as printed:
            compare_and_report(settings)
        print(printed.getvalue())  # for the log
        return printed.getvalue()


def _check_all_but_models(settings: dict[str, Any], out: Path) -> None:
    """Compare no models, which downloads the studies and checks them, the table and the settings."""
    check_output(out, "compare", [])
    if settings["save_to"]:
        check_output(Path(settings["save_to"]).expanduser(), "compare", [])
    for study in compare_with(settings | NO_OUTPUT | {"models": []}):
        check_out(out / slug(study))


def _models_with_jobs(settings: dict[str, Any]) -> list[str]:
    """Download and check the models, and list those whose work a job can hand on through the cache."""
    models, viewers = [], []
    for entry in map(str, settings["models"]):
        own = load_viewers(entry, "cpu")
        # Neither a user's own code nor map metrics can be cached.
        if settings["map_metrics"] or any(viewer.fingerprint is None for viewer in own):
            log.warning("The gathering job will score %s itself, since that work cannot be cached.", entry)
        else:
            models += _one_by_one(entry)
        for viewer in own:
            if isinstance(viewer, Heads):
                viewer.model.network.to("meta")  # frees the weights: a login node has little memory
        viewers += own
    if viewers:
        check_labels(viewers)
    return models


def _one_by_one(entry: str) -> list[str]:
    """Replace a folder of several models by their files, each with the entry's options."""
    source = parse_entry(entry).source
    folder = Path(source).expanduser()
    if source in OFFICIAL or not folder.is_dir() or is_transformers_folder(folder):
        return [entry]
    return [f"{file}{entry.removeprefix(source)}" for file in model_files(folder)]


def _device(settings: dict[str, Any], launcher: dict[str, Any]) -> str:
    """Decide `auto` once: a job on another type of device would not find the others' work in the cache."""
    if settings["device"] != "auto":
        return str(settings["device"])
    has_gpu = launcher["gpus_per_node"] or launcher.get("gpus_per_task") or "gpu" in str(launcher.get("gres"))
    return "cuda" if has_gpu else "cpu"


def _shared_cache(settings: dict[str, Any], out: Path) -> dict[str, Any]:
    """Give the settings of a cache that every node can reach. With `cache=false` it starts empty."""
    folder = out / CACHE
    if not settings["cache"] and folder.exists():
        shutil.rmtree(folder)
    return {"cache": True, "cache_folder": folder, "cache_gigabytes": NEVER_TRIMMED}


def _executor(launcher: dict[str, Any], out: Path, on_slurm: bool) -> submitit.AutoExecutor:
    """Make the executor that Hydra's launcher would, which cannot itself let one job wait for others."""
    parameters = {key if key in GENERIC else f"slurm_{key}": value for key, value in launcher.items()}
    del parameters["slurm__target_"]
    executor = submitit.AutoExecutor(
        out / parameters.pop("slurm_submitit_folder"),
        "slurm" if on_slurm else "local",
        slurm_max_num_timeout=parameters.pop("slurm_max_num_timeout", 0),
    )
    parameters["gpus_per_node"] = parameters["gpus_per_node"] or None  # so that sbatch hears of no GPUs
    executor.update_parameters(**parameters)
    return executor


def _submit_after(
    jobs: Sequence[submitit.Job],
    executor: submitit.AutoExecutor,
    launcher: dict[str, Any],
    settings: dict[str, Any],
) -> submitit.Job:
    """Submit the gathering job. SLURM starts it once all `jobs` have succeeded, and otherwise cancels it."""
    if jobs:
        array = jobs[0].job_id.partition("_")[0]
        dependency = {"dependency": f"afterok:{array}", "kill-on-invalid-dep": "yes"}
        executor.update_parameters(slurm_additional_parameters=launcher["additional_parameters"] | dependency)
    return executor.submit(_Gather(), settings)


def _failed(job: submitit.Job, name: str) -> bool:
    """Wait for a job. If it fails, print its last error and where its log is."""
    if (error := job.exception()) is None:
        return False
    reasons = re.findall(r"^.*[eE]rror: .*", str(error), re.MULTILINE) or [job.state]
    file = job.paths.stderr if job.paths.stderr.exists() else job.paths.stdout
    print(f"{name} failed: {reasons[-1]}\n  See {file}", file=sys.stderr)
    return True

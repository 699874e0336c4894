"""`vitgaze score`."""

from dataclasses import replace

from omegaconf import DictConfig

from vitgaze.commands.config.compose import plain
from vitgaze.commands.imports import import_for_good
from vitgaze.commands.report import report_on
from vitgaze.errors import InputError
from vitgaze.report.console import summary
from vitgaze.report.pool import read_pools
from vitgaze.report.wandb.log import WandbSettings, log_models
from vitgaze.results.output import output_folder
from vitgaze.studies.load import load_study


def run(cfg: DictConfig) -> None:
    if cfg.gaze.source is None:
        raise InputError("Scoring needs a study, so gaze cannot be none.")
    out = output_folder(cfg.out, "score")
    wandb = WandbSettings(**plain(cfg.logger))
    study = load_study(**plain(cfg.gaze))
    pipeline = import_for_good("vitgaze.scoring.pipeline")  # torch, only now: a large study needs the memory
    pipeline.check_out(out)
    options = {
        key: value for key, value in plain(cfg).items() if key not in ("gaze", "logger", "out", "report")
    }
    results = pipeline.analyse(study, **options)
    replace(results, config=plain(cfg)).write(out)
    print(summary(*read_pools(results)), end="\n\n")
    print(f"Scores: {out / 'scores.csv'}")
    report_on(out, cfg.report)
    log_models(results, wandb, out)

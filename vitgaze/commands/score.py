"""`vitgaze score`."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from omegaconf import DictConfig

from vitgaze.commands.configuration import plain
from vitgaze.errors import InputError
from vitgaze.report.summary import analyses_summary, summary
from vitgaze.report.wandb_log import WandbSettings, log_models
from vitgaze.results.results import claim
from vitgaze.scoring.pipeline import analyse
from vitgaze.studies.load import load_study


def run(cfg: DictConfig) -> None:
    if cfg.gaze.source is None:
        raise InputError("Scoring needs a study, so gaze cannot be none.")
    out = Path(cfg.out or f"outputs/score-{datetime.now():%Y%m%d-%H%M%S}")
    wandb = WandbSettings(**plain(cfg.logger))
    study = load_study(**plain(cfg.gaze))
    claim(out)
    results = analyse(
        study,
        plain(cfg.models),
        device=cfg.device,
        frame_step=cfg.frame_step,
        max_pixels=cfg.max_pixels,
        precision=cfg.precision,
        clusters=plain(cfg.clusters),
        popout_arrays=cfg.popout_arrays,
        sample_frames=cfg.sample_frames,
        images=cfg.images,
        stills=cfg.stills,
    )
    replace(results, config=plain(cfg)).write(out)
    log_models(results, wandb, out)
    print(summary(results.scores, results.manifest), analyses_summary(results), sep="\n\n")
    print(f"\nScores: {out / 'scores.csv'}")

"""Scoring the held-out study as the network learns."""

import logging
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
import torch
from lightning import Trainer

from vitgaze.analysis.comparisons import median_of_best
from vitgaze.analysis.emergence import emergence
from vitgaze.models.checkpoints import load_checkpoint
from vitgaze.models.model import Model
from vitgaze.report.summary import reference_people
from vitgaze.report.wandb_log import landmarks, log_epoch
from vitgaze.results.files import set_aside, write_json
from vitgaze.results.manifest import MANIFEST
from vitgaze.results.run_folder import RunFolder
from vitgaze.results.scanpaths import Scanpaths
from vitgaze.results.tables import KEY, read_table, write_table
from vitgaze.scoring.controls import ceiling, score_shifted
from vitgaze.scoring.scores import describe, score_people, score_scanpaths
from vitgaze.scoring.settings import Settings
from vitgaze.scoring.space import ALL, FEW_PEOPLE, HumanSpace
from vitgaze.scoring.watch import watch
from vitgaze.studies.study import Clip
from vitgaze.training.method import Method
from vitgaze.training.periodic import Periodic
from vitgaze.training.ranks import gather
from vitgaze.viewers.controls import Centre

if TYPE_CHECKING:
    from wandb import Run

log = logging.getLogger(__name__)


class GazeScores(Periodic):
    """Keeps the run's scores.csv. The file is its only state, so a resumed run needs nothing else."""

    def __init__(
        self,
        every: int | None,
        epochs: int,
        space: HumanSpace,
        settings: Settings,
        run: RunFolder,
        labels: dict[str, Any],
    ) -> None:
        super().__init__(every, epochs)
        self.space, self.settings, self.run, self.labels = space, settings, run, labels
        self.description = describe(space, settings)
        self.wandb: Run | None = None

    def claim(self) -> None:
        """Record the study and settings. Scores made with others are set aside, never mixed in."""
        earlier = self.run.manifest
        if any(earlier.get(key) != self.description[key] for key in ("study", "scoring")):
            if archive := set_aside(
                [self.run.scores, self.run.emergence, self.run.scanpaths(0).parent], self.run.path
            ):
                write_json(earlier, archive / MANIFEST)
                log.warning("The study or its settings changed. Moved the earlier scores to %s", archive)
            self.run.record(**self.description)

    def table(self) -> pd.DataFrame:
        if self.run.scores.exists():
            return read_table(self.run.scores)
        # The ceiling is cheap just where it is needed: with few people.
        few = len(self.space.subspaces[0].participants) < FEW_PEOPLE
        return pd.concat(
            [score_people(self.space), *([ceiling(self.space)[0]] if few else [])], ignore_index=True
        )

    def unscored(self) -> list[int]:
        """Epochs that are due and have a snapshot, but no scores."""
        scored = set(self.table().epoch.dropna())
        return [epoch for epoch in self.run.snapshots() if self.due(epoch) and epoch not in scored]

    def catch_up(self, device: torch.device) -> None:
        for epoch in self.unscored():
            self._record(
                self._watch(load_checkpoint(self.run.snapshot(epoch)), self.space.clips, device), epoch
            )

    def act(self, trainer: Trainer, method: Method, epoch: int) -> None:
        model = Model(method.scored_backbone, self.labels | {"epoch": epoch})
        own = self._watch(model, self.space.clips[trainer.global_rank :: trainer.world_size], method.device)
        points = {name: path for share in gather(own.points) for name, path in share.items()}
        if trainer.is_global_zero:
            self._record(
                replace(own, points={clip.name: points[clip.name] for clip in self.space.clips}), epoch
            )

    def _watch(self, model: Model, clips: list[Clip], device: torch.device) -> Scanpaths:
        viewers = [Centre(), self.settings.heads(model, self.space.study.frame_scale, device)]
        return watch(clips, viewers, self.settings.frame_step, progress=sys.stderr.isatty())

    def _record(self, scanpaths: Scanpaths, epoch: int) -> None:
        new = pd.concat([score_scanpaths(self.space, scanpaths), *score_shifted(self.space, scanpaths)])
        scores = pd.concat([self.table(), new]).drop_duplicates(KEY, keep="last")
        scores = scores.sort_values("epoch", kind="stable", na_position="first", ignore_index=True)
        scanpaths.write(self.run.scanpaths(epoch))
        overall = scores[scores.subset == ALL]
        accuracy = (
            read_table(self.run.validation).set_index("epoch").iloc[:, 0]
            if self.run.validation.exists()
            else pd.Series()
        )
        write_table(
            emergence(overall, reference_people(overall, self.description).mds_distance, accuracy),
            self.run.emergence,
        )
        write_table(scores, self.run.scores)  # last: it marks the epoch as scored

        heads, lines = new[(new.kind == "vit") & (new.subset == ALL)], landmarks(scores, self.description)
        log.info(
            "Epoch %d: MDS distance of the best heads %.4g (typical viewer %.4g, centre %.4g)",
            epoch,
            median_of_best(heads.mds_distance),
            lines["human_median"],
            lines["centre"],
        )
        if self.wandb:
            log_epoch(self.wandb, heads, lines)

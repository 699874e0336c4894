"""Scoring a network from any Lightning Trainer."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightning
import pytorch_lightning
import torch
from torch import nn

from vitgaze.errors import InputError
from vitgaze.models.model import Model
from vitgaze.monitoring import watchers
from vitgaze.monitoring.monitor import GazeMonitor
from vitgaze.results.output import output_folder
from vitgaze.studies.study import Study

log = logging.getLogger(__name__)

SHARDING = {"FSDPStrategy", "DeepSpeedStrategy", "ModelParallelStrategy"}


# Lightning installs itself under two names, and a Trainer takes only callbacks of its own.
class GazeCallback(lightning.Callback, pytorch_lightning.Callback):  # type: ignore[misc]
    """Scores a network before training, at intervals and at the end, and changes nothing of it.

    It also scores whenever a `ModelCheckpoint` or `EarlyStopping` is about to read one of its keys.

    Args:
        study: a study, or what `load_study` takes.
        model: picks the network out of the LightningModule. By default the whole module is scored.
        every_n_epochs: the interval; every epoch, if neither this nor `every_n_steps` is given.
        every_n_steps: the interval in steps of the optimiser.
        out: the folder for `vitgaze report`; by default a new one in `gaze/` of the Trainer's `log_dir`.
        options: `name`, `seed`, `readout`, `information` and the scoring settings of `GazeMonitor`.
    """

    def __init__(
        self,
        study: Study | str | Path,
        model: Callable[[Any], nn.Module | Model] | None = None,
        *,
        every_n_epochs: int | None = None,
        every_n_steps: int | None = None,
        out: str | Path | None = None,
        **options: Any,
    ) -> None:
        intervals = [interval for interval in (every_n_epochs, every_n_steps) if interval is not None]
        if len(intervals) > 1 or not all(isinstance(one, int) and one > 0 for one in intervals):
            raise InputError("Give either every_n_epochs or every_n_steps, as a whole number above 0.")
        if isinstance(model, nn.Module) or not (model is None or callable(model)):
            raise InputError("`model` must be a function, such as `lambda module: module.backbone`.")
        self._pick_network, self._in_steps = model, every_n_steps is not None
        self._interval = intervals[0] if intervals else 1
        self._monitor = GazeMonitor(study, out, **options)
        self._chosen_out = self._monitor.out
        self._scored_step: int | None = None  # the step of the values that Lightning holds
        self._stored_count: int | None = None  # the latest epoch or step in the folder
        self._finished_epochs: int | None = None  # None within an epoch

    @property
    def out(self) -> Path | None:
        """Give the run's folder. A default one is known once training has begun."""
        return self._monitor.out

    def setup(self, trainer: Any, module: Any, stage: str) -> None:
        strategy = type(trainer.strategy)
        if stage == "fit" and SHARDING & {parent.__name__ for parent in strategy.__mro__}:
            raise InputError(
                f"GazeCallback needs the whole network on each device, and {strategy.__name__} divides it. "
                "Use DDP, or score the checkpoints with `vitgaze score`."
            )
        if stage == "fit" and sum(isinstance(one, GazeCallback) for one in trainer.callbacks) > 1:
            raise InputError(
                "Two GazeCallbacks would log under the same keys. Score the second study or network with a "
                "GazeMonitor, and log its values under keys of your own."
            )

    def on_train_start(self, trainer: Any, module: Any) -> None:
        if trainer.global_step == 0:
            self.load_state_dict({"finished_epochs": 0})
        self._monitor.share_frames = trainer.world_size > 1
        log_dir = trainer.log_dir  # all ranks must ask
        if trainer.fast_dev_run:
            self._monitor.out = None
        elif self._monitor.out is None:
            local = log_dir and "://" not in str(log_dir)
            parent = Path(log_dir if local else ".", "gaze").absolute()
            self._monitor.out = parent / output_folder(None, "run").name
        self._scored_step = None
        # A checkpoint may have been saved after an epoch's last step, but before that epoch was scored.
        self._score_if(self._is_due(trainer), trainer, module)

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, index: int) -> None:
        ends_epoch = trainer.is_last_batch or index + 1 == trainer.num_training_batches
        self._finished_epochs = trainer.current_epoch + 1 if ends_epoch else None
        due = self._in_steps and self._is_due(trainer)
        self._score_if(watchers.watched_after_step(trainer) or due, trainer, module)
        if self._scored_step != trainer.global_step:
            watchers.withdraw_from_timers(trainer)

    def on_validation_epoch_end(self, trainer: Any, module: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            wanted = self._is_due(trainer) or watchers.watched_after_validation(trainer)
            self._score_if(wanted, trainer, module, ends_loop=True)

    def on_train_epoch_end(self, trainer: Any, module: Any) -> None:
        self._finished_epochs = trainer.current_epoch + 1
        is_last = trainer.should_stop or self._finished_epochs == trainer.max_epochs
        is_last = is_last or trainer.global_step == trainer.max_steps
        wanted = is_last or self._is_due(trainer) or watchers.watched_after_epoch(trainer)
        self._score_if(wanted, trainer, module, ends_loop=True)

    def on_train_end(self, trainer: Any, module: Any) -> None:
        if self._count(trainer) != self._stored_count:
            self._score_if(True, trainer, module)
        self._monitor.close()
        if trainer.is_global_zero and self.out:
            log.info("The gaze scores are in %s", self.out)

    def on_exception(self, trainer: Any, module: Any, exception: BaseException) -> None:
        self._monitor.close()

    def state_dict(self) -> dict[str, Any]:
        return self._monitor.state_dict() | {
            "out": self.out and str(self.out),
            "in_steps": self._in_steps,
            "stored_count": self._stored_count,
            "finished_epochs": self._finished_epochs,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._monitor.load_state_dict(state)
        earlier_out = Path(state["out"]) if state.get("out") else None
        self._monitor.out = self._chosen_out or (
            earlier_out if earlier_out and earlier_out.is_dir() else None
        )
        self._stored_count = state["stored_count"] if state.get("in_steps") == self._in_steps else None
        self._finished_epochs = state["finished_epochs"]

    def _count(self, trainer: Any) -> int | None:
        """Count the finished steps or epochs. Within an epoch there is no count of epochs."""
        return trainer.global_step if self._in_steps else self._finished_epochs

    def _is_due(self, trainer: Any) -> bool:
        count = self._count(trainer)
        if count is None:
            return False
        # With several optimisers, the step can pass over a multiple of the interval.
        return self._stored_count is None or count // self._interval > self._stored_count // self._interval

    def _score_if(self, wanted: bool, trainer: Any, module: Any, ends_loop: bool = False) -> None:
        count = self._count(trainer)
        done = self._scored_step == trainer.global_step and count in (None, self._stored_count)
        if done or not wanted:
            return
        network = self._pick_network(module) if self._pick_network else module
        if self._in_steps:
            values = self._monitor.score(network, step=count)
        else:
            values = self._monitor.score(network, epoch=count)
        self._scored_step = trainer.global_step
        if count is not None:
            self._stored_count = count
        if ends_loop:
            module.log_dict(values, batch_size=1, sync_dist=True)
        else:
            _log_now(values, trainer)


def _log_now(values: dict[str, float], trainer: Any) -> None:
    """Report as Lightning's `LearningRateMonitor` does.

    Within a loop, `self.log` would hold the values back until a logging step, and then repeat them.
    """
    trainer.callback_metrics.update({key: torch.tensor(value) for key, value in values.items()})
    # The step under which Lightning logs this batch. W&B and others refuse one that goes backwards.
    step = trainer.fit_loop.epoch_loop._batches_that_stepped
    for logger in trainer.loggers:
        logger.log_metrics(values | {"epoch": trainer.current_epoch}, step=step)
        logger.save()

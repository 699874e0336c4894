"""One training job: what is trained, on what, and where its results go."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import NonNegativeFloat, PositiveInt

from vitgaze.checked import checked
from vitgaze.models.backbone import Architecture
from vitgaze.report.wandb_log import WandbSettings
from vitgaze.results.manifest import digest
from vitgaze.results.run_folder import RunFolder
from vitgaze.scoring.settings import Settings
from vitgaze.scoring.space import HumanSpace
from vitgaze.training.hardware import Hardware
from vitgaze.training.images import ImageSet
from vitgaze.training.method import Method
from vitgaze.training.plan import Plan
from vitgaze.training.randomness import reseed


@checked
class Every:
    """How often things happen. Meanings are under `every` in conf/train.yaml."""

    score: PositiveInt | None
    validate: PositiveInt | None
    snapshot: PositiveInt | None
    log_steps: PositiveInt
    checkpoint_minutes: NonNegativeFloat


@dataclass(frozen=True, eq=False)
class Job:
    # These decide the weights, and so the run's identity.
    model_name: str
    architecture: Architecture
    method_name: str
    method_class: type[Method]
    method_settings: dict[str, Any]
    data: ImageSet
    plan: Plan
    # These do not.
    space: HumanSpace | None
    scoring: Settings
    hardware: Hardware
    every: Every
    leave_one_out: bool
    wandb: WandbSettings
    out: Path
    restart: bool
    config: dict[str, Any]

    @cached_property
    def recipe(self) -> dict[str, Any]:
        """All that changes the weights, apart from the seed."""
        return {
            "architecture": asdict(self.architecture),
            "method": {"name": self.method_name, **_numbers_as_floats(self.method_settings)},
            "data": self.data.train.fingerprint(),
            "epochs": self.plan.epochs,
            "batch_size": self.plan.batch_size,
        }

    @cached_property
    def labels(self) -> dict[str, Any]:
        stem, seed = f"{self.model_name}-{self.method_name}-d{self.architecture.depth}", self.plan.seed
        return {
            "name": f"{stem}-s{seed}-{digest([self.recipe, seed])[:8]}",
            "model": self.model_name,
            "method": self.method_name,
            "seed": seed,
            "variant": f"{stem}-{digest(self.recipe)[:8]}",
        }

    @property
    def run(self) -> RunFolder:
        return RunFolder(self.out / self.labels["name"])

    def build_method(self) -> Method:
        reseed(self.plan.seed)
        return self.method_class(self.architecture, self.plan, **self.method_settings)


def _numbers_as_floats(value: Any) -> Any:
    """So that 1 and 1.0 name the same recipe."""
    if isinstance(value, dict):
        return {key: _numbers_as_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_numbers_as_floats(item) for item in value]
    return float(value) if type(value) is int else value

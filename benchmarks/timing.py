"""Timing, and the rows of the table."""

import math
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import torch


@dataclass(frozen=True)
class Row:
    path: str
    unit: str
    ours: float
    baseline_name: str = ""
    baseline: float | None = None
    # The target is for the ratio where there is a baseline, else for our own figure.
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        value = self.ours / (self.baseline or 1)
        return (self.at_least or 0) <= value <= (self.at_most or math.inf)

    def __str__(self) -> str:
        sign, target = ("≥", self.at_least) if self.at_least else ("≤", self.at_most)
        cells = [
            self.path,
            f"{self.ours:.4g} {self.unit}",
            f"{self.baseline_name}, {self.baseline:.4g}" if self.baseline else "",
            f"{self.ours / self.baseline:.2f}×" if self.baseline else "",
            f"{sign} {target:g}{'×' * bool(self.baseline)}{', missed' * (not self.met)}" if target else "",
        ]
        return f"| {' | '.join(cells)} |"


def print_rows(benchmark: str, device: torch.device) -> bool:
    """Returns whether every target was met."""
    warnings.simplefilter("ignore")  # the libraries' notices would break the table
    met = True
    for row in import_module(f"benchmarks.{benchmark}").rows(device):
        print(row, flush=True)
        met &= row.met
    return met


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def per_second(work: Callable[[], object], items: int = 1, repeats: int = 3) -> float:
    """Items per second: the median of `repeats` calls, after one to warm up."""
    work()
    seconds = []
    for _ in range(repeats):
        start = now()
        work()
        seconds.append(now() - start)
    return items / statistics.median(seconds)


class Stopwatch:
    """The steady rate of a loop. It skips a warm-up, in which queues filled during start-up drain."""

    def __init__(self, warmup_seconds: float, seconds: float) -> None:
        self.warmup_seconds, self.seconds = warmup_seconds, seconds
        self.calls, self.items, self.rate = 0, 0, 0.0
        self.begun = self.started = 0.0

    def done(self, items: int) -> bool:
        """Call after each step, until it returns True."""
        self.calls += 1
        if self.calls <= 2:  # compilation and the optimiser's state
            self.begun = now()
        elif self.started:
            self.items += items
            if time.perf_counter() - self.started > self.seconds:
                self.rate = self.items / (now() - self.started)
        elif time.perf_counter() - self.begun > self.warmup_seconds:
            self.started = now()
        return self.rate > 0

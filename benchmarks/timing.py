"""Timing, and the rows of the table."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Row:
    path: str
    unit: str  # of the two rates; more is faster
    ours: float
    baseline_name: str
    baseline: float
    target: float | None = None  # the least ratio wanted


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

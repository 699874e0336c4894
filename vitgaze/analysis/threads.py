"""Using the cores for many small array problems."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from threading import current_thread
from typing import TypeVar

import joblib
import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which must be loaded to be limited)
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

# Both look through the system, which takes longer than a small problem does.
_pools, _cores = cache(ThreadpoolController), cache(joblib.cpu_count)


def one_blas_thread() -> AbstractContextManager:
    """For products too small to share."""
    return _pools().limit(limits=1, user_api="blas")


def for_each(work: Callable[[int], Result], items: Sequence[int]) -> list[Result]:
    """`work` on every item, on all cores. NumPy releases the interpreter's lock."""
    if len(items) == 1 or current_thread().name.startswith(__name__):  # an outer loop has the cores
        return [work(item) for item in items]
    with one_blas_thread(), ThreadPoolExecutor(_cores(), __name__) as pool:
        return list(pool.map(work, items))

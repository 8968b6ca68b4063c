"""Run serial kernels on a thread pool that lives for one call.

hullfit uses as many threads as BLAS is allowed, so ``OMP_NUM_THREADS`` and
``threadpoolctl.threadpool_limits`` govern both. While its own threads run, BLAS gets one.
"""

import ctypes
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module, machinery
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Budget:
    """BLAS limits belong to the process, so overlapping calls share one record of them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.allowed: list[int] = []

    def restore(self) -> None:
        for library, allowed in zip(_blas(), self.allowed, strict=True):
            library.set_num_threads(allowed)


_budget = _Budget()
_pooled = ContextVar("pooled", default=False)


def _after_fork() -> None:
    global _budget
    if _budget.users:
        _budget.restore()
    _budget = _Budget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@cache
def _blas() -> list[Any]:
    # SciPy brings a BLAS of its own. One of its libraries loads that far sooner than an import.
    folders = [f"{folder}/linalg" for folder in import_module("scipy").__path__]
    try:
        ctypes.CDLL(machinery.PathFinder.find_spec("cython_blas", folders).origin)  # type: ignore[union-attr]
    except (AttributeError, OSError):
        import_module("scipy.linalg")
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number that hullfit may use in its place.

    Solvers wear it as a decorator: their small products are then quicker, and their results do
    not depend on the number of threads.
    """
    budget = _budget
    with budget.lock:
        if not budget.users:
            budget.allowed = [library.get_num_threads() for library in _blas()]
            for library in _blas():
                library.set_num_threads(1)
        budget.users += 1
    try:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        asked = os.environ.get("NUMBA_NUM_THREADS", "")
        yield max(1, min([cores or 1, *budget.allowed, *([int(asked)] if asked else [])]))
    finally:
        with budget.lock:
            budget.users -= 1
            if not budget.users:
                budget.restore()


def as_worker(function: Callable[[Item], Result], item: Item) -> Result:
    """Call a function as one of a pool's jobs, so that it starts no pool of its own."""
    token = _pooled.set(True)
    try:
        return function(item)
    finally:
        _pooled.reset(token)


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield ``function(item)`` in order, working only a few items ahead of the consumer."""
    with serial_blas() as threads:
        if threads == 1 or len(items) < 2 or _pooled.get():
            yield from map(function, items)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            running: deque[Future[Result]] = deque()
            for item in items:
                running.append(pool.submit(as_worker, function, item))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

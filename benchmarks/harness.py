"""What a timing job is, and how one contender is measured."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat

DATA = Path(os.environ.get("HULLFIT_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class Job:
    """One task, and those who race at it.

    ``setup`` makes the data, untimed, and returns calls without arguments, by name: "hullfit",
    then any peers at their best, and "limit" for the reading or the product that no solver can
    avoid. A call may return a short string, such as its error, to print beside its time, or
    a function that makes one, which is not timed.
    """

    name: str
    setup: Callable[[], dict[str, Callable[[], object]]]
    threads: int = 1
    large: bool = False  # runs only when asked for


def usgs_mixtures(n, k, *, concentration=1.0, snr=30.0, dtype=np.float64, seed=0):
    """Mixtures of k USGS spectra, the first k pure: X, the spectra, and the largest noise norm."""
    rng = np.random.default_rng(seed)
    A = rng.permutation(loadmat(DATA / "usgs" / "USGS_pruned_10_deg.mat")["B"].T)[:k]
    S = np.vstack([np.eye(k), rng.dirichlet(np.full(k, concentration), n - k)])
    sigma = np.sqrt(np.vdot(S.T @ S, A @ A.T) / (n * A.shape[1] * 10 ** (snr / 10)))
    X, epsilon = np.empty((n, A.shape[1]), dtype), 0.0
    for first in range(0, n, 10_000):
        part = slice(first, first + 10_000)
        noise = sigma * rng.standard_normal(X[part].shape)
        X[part], epsilon = S[part] @ A + noise, max(epsilon, np.linalg.norm(noise, axis=1).max())
    return X, A, epsilon


def _memory(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024


def measure(call: Callable[[], object]) -> tuple[float, int, str]:
    """The best time in seconds, the peak memory above the start in bytes, and the call's remark.

    A call repeats for about a second, and at least twice unless it is very slow, so that the
    best time is a warm one.
    """
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark, on Linux
    before, times = _memory("VmRSS"), []
    while sum(times[1:]) < 1 and len(times) < 50 and not (times and times[0] > 6):
        start = time.perf_counter()
        remark = call()
        times.append(time.perf_counter() - start)
        remark = remark if isinstance(remark, str) or callable(remark) else ""
    return min(times), max(_memory("VmHWM") - before, 0), remark() if callable(remark) else remark

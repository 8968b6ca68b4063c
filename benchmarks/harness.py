"""What a timing job is, and how one contender is measured."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("HULLFIT_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class Job:
    """One task, and those who race at it.

    ``setup`` makes the data, untimed, and returns calls without arguments, by name: "hullfit",
    then any peers at their best, and "limit" for the reading or the product that no solver can
    avoid. A call may return a short string, such as its error, to print beside its time.
    """

    name: str
    setup: Callable[[], dict[str, Callable[[], object]]]
    threads: int = 1
    large: bool = False  # runs only when asked for


def _memory(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024


def measure(call: Callable[[], object]) -> tuple[float, int, str]:
    """The best time in seconds, the peak memory above the start in bytes, and the call's remark.

    A call repeats for about two seconds, and at least twice unless it is very slow, so that the
    best time is a warm one.
    """
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark, on Linux
    before, times = _memory("VmRSS"), []
    while sum(times[1:]) < 2 and len(times) < 50 and not (times and times[0] > 30):
        start = time.perf_counter()
        remark = call()
        times.append(time.perf_counter() - start)
        remark = remark if isinstance(remark, str) else ""
    return min(times), _memory("VmHWM") - before, remark

"""Time hullfit beside its peers: ``python -m benchmarks [--large] [PATTERN ...]``.

Each job runs in a process of its own, on the job's number of threads, and prints one row of a
Markdown table. Peak memory is what the call takes beyond its input. It needs Linux.
"""

import argparse
import gc
import os
import pkgutil
import re
import subprocess
import sys
from importlib import import_module

import hullfit
from benchmarks import jobs
from benchmarks.harness import Job, measure

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def all_jobs() -> list[Job]:
    names = [module.name for module in pkgutil.iter_modules(jobs.__path__)]
    return [job for name in names for job in import_module(f"benchmarks.jobs.{name}").JOBS]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def race(number: int) -> None:
    job, results = all_jobs()[number], {}
    hullfit.simplex_lstsq([[0.0]], [[0.0]])  # loads the kernels, which is no job's time or memory
    for name, call in job.setup().items():
        gc.collect()
        results[name] = measure(call)
    ours, limit = results["hullfit"][0], results.pop("limit", None)

    def cell(name: str) -> str:
        seconds, peak, remark = results[name]
        details = ", ".join(filter(None, [duration(seconds), f"{peak / 2**20:.0f} MiB", remark]))
        return details if name == "hullfit" else f"{name} **{seconds / ours:.1f}x** ({details})"

    peers = sorted(set(results) - {"hullfit"}, key=lambda name: results[name][0])
    floor = f"{ours / limit[0]:.1f}x {duration(limit[0])}" if limit else ""
    cells = [job.name, str(job.threads), cell("hullfit"), "; ".join(map(cell, peers)), floor]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="run the jobs whose names match any of these")
    parser.add_argument("--large", action="store_true", help="include the jobs that take minutes")
    parser.add_argument("--job", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job is not None:
        race(options.job)
        return 0
    print(
        "| job | threads | hullfit | others, and their time over ours | our time over the limit |"
    )
    print("|---|---|---|---|---|", flush=True)
    failures = 0
    for number, job in enumerate(all_jobs()):
        if re.search("|".join(options.patterns), job.name) and (options.large or not job.large):
            os.environ.update(dict.fromkeys(_THREAD_SETTINGS, str(job.threads)))
            failures += (
                subprocess.call([sys.executable, "-m", "benchmarks", f"--job={number}"]) != 0
            )
    return failures


if __name__ == "__main__":
    raise SystemExit(main())

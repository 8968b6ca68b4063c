"""Start-up, each time in a new process."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import Job


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)


def beside_numpy(*arguments):
    return {"hullfit": partial(python, *arguments), "limit": partial(python, "-c", "import numpy")}


def first_demo():
    def demo(cold):
        with tempfile.TemporaryDirectory() as folder:
            cache = {"NUMBA_CACHE_DIR": folder} if cold else {}
            python("-m", "hullfit", "demo", "-o", Path(folder, "out"), **cache)

    return {
        "hullfit": partial(demo, cold=True),
        "once compiled": partial(demo, cold=False),
        "limit": partial(python, "-c", "import numba"),
    }


JOBS = [
    Job(
        "start: import hullfit (limit: import numpy)", partial(beside_numpy, "-c", "import hullfit")
    ),
    Job(
        "start: hullfit --help (limit: import numpy)",
        partial(beside_numpy, "-m", "hullfit", "--help"),
    ),
    Job("start: the first hullfit demo (limit: import numba)", first_demo, threads=2),
]

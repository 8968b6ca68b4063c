"""A broken cache costs a compilation, and nothing else."""

import os
import subprocess
import sys

import pytest

CALL = """
import numpy as np
from hullfit.kernels import simplex
value = simplex.objectives(np.eye(2), np.ones((1, 2)), np.ones((1, 2)))[0]
print(value, "compiled" if simplex._objectives.stats.cache_misses else "loaded")
"""


def run(cache, before=""):
    command, environment = [sys.executable, "-c", before + CALL], {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_truncated_files_are_replaced(tmp_path, pattern):
    run(tmp_path)
    [path] = tmp_path.rglob(pattern)
    for size in (path.stat().st_size // 2, 0):
        os.truncate(path, size)
        assert run(tmp_path) == "-2.0 compiled"
        assert run(tmp_path) == "-2.0 loaded"


def test_files_that_can_be_neither_read_nor_replaced(tmp_path):
    run(tmp_path)
    for path in list(tmp_path.rglob("*.nb?")):
        path.unlink()
        path.mkdir()
    assert run(tmp_path) == "-2.0 compiled"


def test_a_disk_that_fills_up(tmp_path):
    pytest.importorskip("resource")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    assert run(tmp_path, limit) == "-2.0 compiled"
    assert run(tmp_path) == "-2.0 compiled"
    assert run(tmp_path) == "-2.0 loaded"

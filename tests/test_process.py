"""hullfit as a guest in someone's process: imports, the compile cache, forks and threads."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hullfit
from hullfit.io.scenes.delivery import temporary_folder

FIT = "import hullfit; print(hullfit.simplex_lstsq([[1, 0.5]], [[0, 0], [2, 0]]))"
rng = np.random.default_rng(0)
X = rng.dirichlet(np.ones(4), 20_000) @ rng.random((4, 12)) + rng.normal(0, 0.003, (20_000, 12))


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def work(_=None):
    return hullfit.simplex_lstsq(X, X[hullfit.self_dictionary(X, radius=0.05).indices])


@pytest.mark.parametrize(
    "code",
    ["import hullfit", "import sys, hullfit.cli; sys.argv[1:] = ['--help']; hullfit.cli.main()"],
)
def test_starting_imports_nothing_heavy(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    heavy = {"numba", "scipy", "sklearn", "pandas", "matplotlib", "rasterio"}
    assert not heavy & set(python(report + code).split())


def test_writing_a_table_does_not_import_pandas(tmp_path):
    code = "import sys, pathlib; from hullfit.io.output import write_csv; "
    code += f"write_csv(pathlib.Path({str(tmp_path / 'x.csv')!r}), dict(a=['b'], c=[0.5])); "
    assert "pandas" not in python(code + "print(*sys.modules)").split()


def test_the_blas_of_scipy_is_held_before_scipy_uses_it():
    code = "from hullfit.blocks.threads import _blas; first = len(_blas()); import scipy.linalg; "
    code += "_blas.cache_clear(); print(first == len(_blas()))"
    assert python(code).strip() == "True"


def test_every_public_name_loads():
    assert all(callable(getattr(hullfit, name)) for name in hullfit.__all__)
    packages = "import hullfit; hullfit.plots.plot_simplex, hullfit.datasets.make_scene"
    subprocess.run([sys.executable, "-c", packages], check=True)
    with pytest.raises(AttributeError, match="no attribute 'absent'"):
        hullfit.absent  # noqa: B018


def test_kernels_compile_once_and_in_vector_instructions(tmp_path):
    modules = "; from hullfit.kernels import products as a, simplex as b"
    modules += "; kernels = a._products, b._solve"
    listing = "; print(*(k.inspect_llvm(k.signatures[0]).count('<8 x double>') for k in kernels))"
    counts = python(FIT + modules + listing, NUMBA_CACHE_DIR=str(tmp_path)).split()[-2:]
    assert min(map(int, counts)) > 20
    misses = "; print(sum(len(k.stats.cache_misses) for k in kernels))"
    assert python(FIT + modules + misses, NUMBA_CACHE_DIR=str(tmp_path)).split()[-1] == "0"


def test_works_with_nowhere_to_cache(tmp_path):
    (tmp_path / "file").touch()
    assert python(FIT, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")).strip() == "[[0.5 0.5]]"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_after_use():
    expected = work()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(work).get(timeout=120), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_leaves_its_parents_temporary_files():
    holders = [threading.Event()]
    folder = temporary_folder(holders[0])
    child = multiprocessing.get_context("fork").Process(target=holders.clear)
    child.start()
    child.join()
    assert folder.is_dir()
    holders.clear()
    assert not folder.exists()


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(8)))
    np.testing.assert_array_equal(results, [work()] * 8)

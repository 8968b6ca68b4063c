"""Large scenes: few passes, little memory, and the same result from any kind of source."""

import tracemalloc

import numpy as np
import pytest

import hullfit
from hullfit.blocks import ArrayRows
from hullfit.datasets.scenes import make_scene


@pytest.fixture(scope="module")
def cube():
    return make_scene((300, 400), 4, n_bands=48, rare=3e-4, n_spikes=20).cube


@pytest.fixture(scope="module")
def local(cube):
    return hullfit.unmix(cube)


def test_one_pass_finds_the_endmembers_and_one_maps_them(cube, monkeypatch):
    heights, read = [], ArrayRows.read

    def counted(self, number):
        block = read(self, number)
        heights.append(len(block) * (self.shape == (120_000, 48)))
        return block

    monkeypatch.setattr(ArrayRows, "read", counted)
    result = hullfit.unmix(cube, lazy=True)
    assert sum(heights) == 120_000
    assert result.abundances.shape == (300, 400, 4)
    assert result.residual.shape == (300, 400)
    assert sum(heights) == 240_000


def test_streamed_maps_take_no_more_memory_for_a_larger_scene(cube, local, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")  # or the peak depends on the threads' timing
    peaks = []
    for scene in (np.tile(cube, (copies, 1, 1)) for copies in (2, 3, 12)):
        tracemalloc.start()
        [maps] = hullfit.unmix(scene, lazy=True).maps
        total = maps.sum(lambda block, _: block[:, :-2].sum())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert total == pytest.approx(scene[..., 0].size)
    # At any size, the pixels that are drawn may cost one more copy of the sample.
    assert peaks[2] < 1.2 * max(peaks[:2])


def test_dask_arrays_give_the_same_endmembers_and_lazy_maps(cube, local):
    da = pytest.importorskip("dask.array")
    result = hullfit.unmix(da.from_array(cube, chunks=(70, 150, 20)))
    np.testing.assert_allclose(result.endmembers, local.endmembers, atol=1e-6)
    assert isinstance(result.abundances, da.Array)
    np.testing.assert_allclose(result.abundances.compute(), local.abundances, atol=1e-5)


@pytest.mark.parametrize("use_dask", [False, True])
def test_files_give_the_same_result(cube, local, tmp_path, use_dask):
    pytest.importorskip("dask")
    cube.transpose(0, 2, 1).tofile(tmp_path / "scene.img")
    fields = "samples = 400\nlines = 300\nbands = 48\ndata type = 4\ninterleave = bil\n"
    (tmp_path / "scene.hdr").write_text(f"ENVI\n{fields}byte order = 0\n")
    result = hullfit.unmix(tmp_path / "scene.hdr", use_dask=use_dask)
    np.testing.assert_allclose(result.abundances, local.abundances, atol=1e-5)

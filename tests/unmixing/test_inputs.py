"""Scenes and options as users bring them."""

import json

import numpy as np
import pytest
from scipy.optimize import nnls

import hullfit
from hullfit.datasets.scenes import make_scene
from hullfit.geometry.metrics import mean_angle
from hullfit.io.library import Library

SCENE = make_scene((40, 50), 4, n_bands=60, snr=35)
CUBE = SCENE.cube
CUBE.flags.writeable = False


@pytest.fixture(scope="module")
def plain():
    return hullfit.unmix(CUBE)


def test_the_result_is_complete_and_repeats(plain):
    assert plain.endmembers.shape == (4, 60)
    assert plain.brightness is None
    assert plain.abundances.min() >= 0
    np.testing.assert_allclose(plain.abundances.sum(axis=2), 1)
    errors = CUBE - plain.abundances @ plain.endmembers
    np.testing.assert_allclose(plain.residual, np.sqrt(np.mean(errors**2, axis=2)), rtol=1e-6)
    for j, pixels in enumerate(plain.pixels):
        assert plain.abundances[(*pixels.T, j)].min() > 0.9
    assert plain.count.best == 4
    assert len(set(plain.count.runners_up) - {4}) == 2
    assert json.loads(json.dumps(plain.decisions, allow_nan=False))["n_endmembers"] == 4
    np.testing.assert_array_equal(hullfit.unmix(CUBE).abundances, plain.abundances)


@pytest.mark.parametrize(
    "change",
    [
        lambda cube: cube.astype(float) * 1e-6,
        lambda cube: cube * 1e6,
        lambda cube: np.round(cube * 1e4).astype(np.int16),
        np.asfortranarray,
        lambda cube: cube.reshape(-1, 60),
        lambda cube: cube.reshape(2, 20, 50, 60),
        lambda cube: cube.reshape(-1, 60).tolist(),
    ],
)
def test_type_scale_and_shape_do_not_matter(plain, change):
    cube = change(CUBE)
    result = hullfit.unmix(cube)
    assert result.abundances.shape == (*np.shape(cube)[:-1], 4)
    np.testing.assert_allclose(result.abundances.reshape(40, 50, 4), plain.abundances, atol=5e-3)


@pytest.mark.parametrize("fill", [np.nan, np.inf, 0, -9999, -32768, -1.23e34])
def test_no_data_is_blank_and_counted(fill):
    cube = CUBE.copy()
    cube[:, :6] = fill
    result = hullfit.unmix(cube)
    np.testing.assert_array_equal(result.endmembers, hullfit.unmix(CUBE[:, 6:]).endmembers)
    assert np.isnan(result.abundances[:, :6]).all()
    assert np.isfinite(result.abundances[:, 6:]).all()
    assert result.pixel_counts["fill" if np.isfinite(fill) else "no data"] == 240
    assert "240" in " ".join(result.notes)


def test_empty_and_constant_bands_are_left_out_and_named():
    cube = CUBE.copy()
    cube[..., 0], cube[..., 7:9], cube[:3] = np.nan, 0.25, -9999
    result = hullfit.unmix(cube)
    assert result.dropped_bands == {"no data": [0], "constant": [7, 8]}
    assert np.flatnonzero(np.isnan(result.endmembers).any(axis=0)).tolist() == [0, 7, 8]
    assert mean_angle(result.endmembers, SCENE.endmembers) < 0.5
    assert "8 to 9" in " ".join(result.notes)


def test_scattered_gaps_are_fitted_round(plain):
    chance = np.random.default_rng(0).random(CUBE.shape)
    result = hullfit.unmix(np.where(chance < 0.05, np.where(chance < 0.01, np.inf, np.nan), CUBE))
    np.testing.assert_allclose(result.abundances, plain.abundances, atol=0.03)


def test_a_large_scene_that_is_nearly_all_no_data():
    cube = np.full((600, 500, 60), np.nan, np.float32)
    cube[100:140, 200:250] = CUBE
    result = hullfit.unmix(cube, lazy=True)
    assert result.pixel_counts["used"] == 2000
    assert mean_angle(result.endmembers, SCENE.endmembers) < 0.5


def test_masks_windows_and_ranges_select_what_is_unmixed():
    mask = np.ones((40, 50), bool)
    mask[:10] = False
    options = {"wavelengths": SCENE.wavelengths, "wavelength_ranges": [(400, 1300), (1500, 2500)]}
    result = hullfit.unmix(CUBE, 4, mask=mask, window=np.s_[5:, :45], **options)
    kept = (SCENE.wavelengths <= 1300) | (SCENE.wavelengths >= 1500)
    expected = hullfit.unmix(CUBE[10:, :45, kept], 4)
    np.testing.assert_allclose(result.abundances[5:], expected.abundances, atol=1e-6)
    assert np.isnan(result.abundances[:5]).all()
    assert result.pixel_counts == {"used": 1350, "masked": 225, "no data": 0, "fill": 0}


def test_pure_pixels_are_the_scenes_own():
    result = hullfit.unmix(CUBE, 4, pure_pixels=True)
    np.testing.assert_array_equal(result.endmembers, CUBE[tuple(np.vstack(result.pixels).T)])


@pytest.mark.parametrize("k", [1, 2, 7, 30])
def test_any_count_is_honoured(k):
    result = hullfit.unmix(CUBE, k)
    assert len(np.unique(result.endmembers, axis=0)) == k
    np.testing.assert_allclose(result.abundances.sum(axis=2), 1)


@pytest.mark.parametrize(("bands", "k"), [(1, 2), (2, 3), (3, 4), (3, 3), (6, 4), (12, 5)])
def test_few_bands(bands, k):
    spectra = 0.2 + 0.6 * np.eye(k, bands) + 0.1 * np.random.default_rng(0).random((k, bands))
    scene = make_scene((40, 50), k, spectra=spectra, snr=45)
    found = hullfit.unmix(scene.cube, k).endmembers
    assert np.abs(found[:, None] - spectra).max(axis=2).min(axis=0).max() < 0.05


def test_three_bands_are_not_taken_for_one_material_and_noise():
    scene = make_scene((40, 50), 3, spectra=0.5 + 0.1 * np.eye(3), snr=45, shading=0.6)
    assert hullfit.unmix(scene.cube).n_endmembers == 3


def test_centred_data_and_fewer_pixels_than_bands():
    mean = CUBE.mean(axis=(0, 1))
    assert mean_angle(hullfit.unmix(CUBE - mean, 4).endmembers + mean, SCENE.endmembers) < 1
    few = make_scene((5, 6), 3, n_bands=200, concentration=1.0, snr=40)
    assert mean_angle(hullfit.unmix(few.cube).endmembers, few.endmembers) < 1
    np.testing.assert_allclose(hullfit.unmix(np.tile(mean, (9, 1))).endmembers, [mean])


def test_brightness_gives_non_negative_least_squares():
    scene = make_scene((10, 12), 4, n_bands=60, shading=0.5)
    result = hullfit.unmix(scene.cube, endmembers=scene.endmembers, brightness=True)
    expected = [nnls(scene.endmembers.T, x)[0] for x in scene.cube.reshape(-1, 60).astype(float)]
    found = result.abundances * result.brightness[..., None]
    np.testing.assert_allclose(found.reshape(-1, 4), expected, atol=1e-6)
    plain = hullfit.unmix(scene.cube, endmembers=scene.endmembers, brightness=False)
    expected = hullfit.simplex_lstsq(scene.cube.reshape(-1, 60), scene.endmembers)
    np.testing.assert_allclose(plain.abundances.reshape(-1, 4), expected, atol=1e-12)


@pytest.mark.parametrize("factor", [1e-4, 0.01, 1, 100, 5000, 1e4])
def test_given_endmembers_on_another_scale(factor):
    result = hullfit.unmix(CUBE * factor, endmembers=SCENE.endmembers)
    assert np.sqrt(np.mean((result.abundances - SCENE.abundances) ** 2)) < 0.01
    assert any("multiplied" in note for note in result.notes) == (factor != 1)


def test_a_scale_that_plain_fcls_cannot_absorb_is_named():
    with pytest.raises(ValueError, match="about 5,000 times"):
        hullfit.unmix(CUBE * 5000, endmembers=SCENE.endmembers, brightness=False)


def test_zero_duplicate_and_surplus_endmembers():
    spectra = SCENE.endmembers[:, ::20]
    spectra = np.vstack([spectra, spectra[0], spectra[:2].mean(axis=0), np.zeros(3)])
    for brightness in ("auto", False):
        result = hullfit.unmix(CUBE[..., ::20], endmembers=spectra, brightness=brightness)
        assert result.abundances.min() >= 0
        np.testing.assert_allclose(result.abundances.sum(axis=2), 1)
    system = np.vstack([spectra.T, np.full(7, 1e4)])
    for pixel, residual in zip(CUBE[0, :, ::20], result.residual[0], strict=True):
        best = nnls(system, np.append(pixel, 1e4))[1] / np.sqrt(3)
        assert residual == pytest.approx(best, abs=1e-6)


def test_a_library_on_another_grid_is_resampled_and_gives_names():
    fine = np.linspace(600, 2500, 400)
    spectra = [np.interp(fine, SCENE.wavelengths, row) for row in SCENE.endmembers]
    library = Library(np.array(spectra), ["soil", "leaf", "rock", "tar"], fine)
    result = hullfit.unmix(CUBE, endmembers=library, wavelengths=SCENE.wavelengths)
    assert result.names == library.names
    assert result.dropped_bands == {"missing from the given endmembers": list(range(6))}
    assert np.sqrt(np.mean((result.abundances - SCENE.abundances) ** 2)) < 0.01
    named = hullfit.unmix(CUBE, library=library, wavelengths=SCENE.wavelengths)
    assert sorted(named.names) == sorted(result.names)


def test_xarray_keeps_its_coordinates(plain):
    xr = pytest.importorskip("xarray")
    coords = {"y": np.arange(40) * 2.0, "x": np.arange(50) + 7, "spatial_ref": 0}
    coords["wavelength"] = ("band", SCENE.wavelengths / 1000)
    labelled = xr.DataArray(np.moveaxis(CUBE, 2, 0), coords, ("band", "y", "x"))
    result = hullfit.unmix(labelled)
    assert result.abundances.dims == ("y", "x", "endmember")
    assert set(result.residual.coords) == {"y", "x", "spatial_ref"}
    np.testing.assert_array_equal(result.abundances.y, labelled.y)
    np.testing.assert_allclose(result.wavelengths, SCENE.wavelengths)
    np.testing.assert_allclose(result.abundances, plain.abundances, atol=1e-6)


def test_several_scenes_share_endmembers(plain):
    result = hullfit.unmix([CUBE[:15], CUBE[15:]])
    np.testing.assert_allclose(np.vstack(result.abundances), plain.abundances, atol=1e-6)
    scene, row, col = result.pixels[0].T
    np.testing.assert_array_equal(np.column_stack([15 * scene + row, col]), plain.pixels[0])


@pytest.mark.parametrize("what", ["abundances", "uncertainty", "residual", "spectra", "count"])
def test_plots(plain, what):
    assert plain.plot(what).axes


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (CUBE, {"n_endmembers": 0}, "whole number"),
        (CUBE, {"n_endmembers": 101}, "limit of 100"),
        (np.tile(SCENE.endmembers, (9, 1)), {"n_endmembers": 5}, "only 4 distinct"),
        (np.zeros((4, 4, 9)), {}, "No pixel is left"),
        (np.zeros((0, 9)), {}, "needs pixels"),
        (np.array([["a"]]), {}, "real numbers"),
        (np.arange(1, 24001).reshape(2, 2, 6000), {}, "come last"),
        (np.ones((2, 100_001)), {}, "limit of 100,000"),
        (CUBE, {"mask": np.ones((3, 3))}, "mask has shape"),
        (CUBE, {"mask": np.zeros((40, 50))}, "No pixel is left"),
        (CUBE, {"window": np.s_[50:, :]}, "holds no pixel"),
        (CUBE, {"wavelength_ranges": (400, 900)}, "has none"),
        (CUBE, {"wavelength_ranges": (0.4, 0.9), "wavelengths": SCENE.wavelengths}, "No band"),
        (CUBE, {"endmembers": np.ones((2, 7))}, "7 bands"),
        (CUBE, {"endmembers": SCENE.endmembers, "n_endmembers": 3}, "leave out"),
        ([CUBE, CUBE[..., :9]], {}, "same bands"),
    ],
)
def test_errors_name_their_cause(source, options, cause):
    with pytest.raises(ValueError, match=cause):
        hullfit.unmix(source, **options)

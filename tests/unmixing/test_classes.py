"""Cover by class, the selection from a large library, and continuum removal."""

import json
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import ConvexHull

import hullfit
from benchmarks.scoreboard import libraries
from benchmarks.scoreboard.libraries import cuprite
from hullfit.cli import main
from hullfit.datasets import make_scene
from hullfit.io.libraries import write_library
from hullfit.kernels.continuum import over_continuum

TRUTH = make_scene((30, 40), 3, n_bands=50, variability=0.03, shading=0.2)
LABELS = ["soil", "leaf", "tar"] * 6
TILTS = 1 + 0.04 * np.random.default_rng(0).normal(size=(18, 1)) * np.linspace(-1, 1, 50)
SPECTRA = np.tile(TRUTH.endmembers, (6, 1)) * TILTS
NAMES = [f"sample {i}" for i in range(18)]


@pytest.mark.parametrize(
    ("level", "change", "target"),
    [
        ("level_1", "", 0.075),
        ("level_3", "", 0.1),
        ("level_1", "tilt and haze", 0.075),
        ("level_1", "half the library", 0.075),
        ("level_1", "6 bands", 0.075),
        ("level_1", "10 bands", 0.075),
    ],
)
def test_berlin(data, level, change, target):
    assert libraries.berlin(level, change)["mean error"] <= target


def test_earthlib_half_against_half(data):
    assert np.mean([libraries.earthlib(seed)["mean error"] for seed in range(5)]) <= 0.065
    few = libraries.earthlib(0, "6 bands")
    assert few["mean error"] < few["plain"]


def test_a_few_spectra_are_selected_from_a_large_library(data):
    trials = pd.DataFrame(libraries.score_selection(k, s) for k in range(3, 9) for s in (7, 8))
    assert trials["true found"].mean() >= 0.9 and trials["false"].mean() <= 1


@pytest.mark.parametrize("form", ["csv", "xlsx", "envi", "repeated rows", "repeated columns"])
def test_classes_come_from_any_kind_of_library(form, tmp_path):
    table, path = pd.DataFrame(SPECTRA, columns=TRUTH.wavelengths), tmp_path / "library.csv"
    described = pd.DataFrame({"name": NAMES, "cover": LABELS, "site": 7})
    if form == "csv":
        described.join(table).to_csv(path, index=False)
    elif form == "xlsx":
        described.join(table).to_excel(path := path.with_suffix(".xlsx"), index=False)
    elif form == "envi":
        described[::-1].to_csv(path, index=False)
        path = path.with_suffix(".sli")
        write_library(path, hullfit.Library(SPECTRA, NAMES, TRUTH.wavelengths))
    elif form == "repeated rows":
        table.set_axis(LABELS).to_csv(path, index_label="Class")
    else:
        table.set_axis(LABELS).T.to_csv(path, index_label="wavelength")
    classes = None if "repeated" in form else "cover"
    result = hullfit.unmix(TRUTH.cube, endmembers=path, classes=classes)
    expected = hullfit.unmix(TRUTH.cube, endmembers=SPECTRA, classes=LABELS)
    assert result.names == expected.names == LABELS[:3]
    np.testing.assert_allclose(result.abundances, expected.abundances, atol=1e-6)
    assert np.abs(result.abundances - TRUTH.abundances).mean() < 0.02
    assert result.uncertainty.shape == (30, 40, 3)
    np.testing.assert_allclose(result.endmembers[1], SPECTRA[1::3].mean(axis=0))


def test_classes_run_on_dask():
    expected = hullfit.unmix(TRUTH.cube, endmembers=SPECTRA, classes=LABELS)
    lazy = hullfit.unmix(da.from_array(TRUTH.cube, (7, 40, 50)), endmembers=SPECTRA, classes=LABELS)
    np.testing.assert_allclose(lazy.uncertainty.compute(), expected.uncertainty, atol=1e-6)


def test_a_blind_run_is_named_by_class():
    library = hullfit.Library(SPECTRA, NAMES, attributes={"cover": LABELS})
    result = hullfit.unmix(TRUTH.cube, library=library, classes="cover")
    assert sorted(result.names) == sorted(LABELS[:3])


@pytest.mark.parametrize(
    ("classes", "cause"),
    [
        ("kind", "no column 'kind'. Its columns are 'cover'"),
        (LABELS[1:], "17 classes for 18 spectra"),
        ([None, *LABELS[1:]], "'sample 0' has no class"),
    ],
)
def test_wrong_classes_are_named(classes, cause):
    library = hullfit.Library(SPECTRA, NAMES, attributes={"cover": LABELS})
    with pytest.raises(ValueError, match=cause):
        hullfit.unmix(TRUTH.cube, endmembers=library, classes=classes)


def test_the_command_gives_cover_and_areas(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    scene = data / "berlin" / "EnMAP_BerlinUrbanGradient.bsq"
    library = data / "formats" / "berlin" / "library_berlin.sli"
    options = ["--endmembers", str(library), "--classes", "level_1", "-o", "out"]
    assert main(["unmix", str(scene), *options]) == 0
    cover, maps = pd.read_csv("out/cover.csv"), hullfit.read_cube("out/abundances.tif").read()
    assert cover.endmember.tolist() == ["impervious", "vegetation", "soil", "water"]
    np.testing.assert_allclose(cover.area_m2, 30**2 * maps.sum(axis=(0, 1)), rtol=1e-4)
    np.testing.assert_allclose(cover.mean_cover, maps.mean(axis=(0, 1)), rtol=1e-4)
    assert hullfit.read_cube("out/uncertainty.tif").shape == maps.shape
    assert "colour composite" in Path("out/report.html").read_text("utf-8")
    assert "vegetation" in capsys.readouterr().out
    assert json.loads(Path("out/run.json").read_text("utf-8"))["options"]["classes"] == "level_1"


def test_band_widths_reach_the_resampling(tmp_path):
    fine, centres = np.arange(400.0, 1000), np.array([500.0, 650, 800])
    spectra = np.array([0.3 + 0.25 * np.sin(fine / 9), fine / 2000])
    responses = np.exp(-4 * np.log(2) * ((fine - centres[:, None]) / 20) ** 2)
    seen = spectra @ (responses / responses.sum(axis=1, keepdims=True)).T
    (np.random.default_rng(0).dirichlet([1, 1], 64) @ seen).tofile(tmp_path / "a.img")
    layout = "samples = 8\nlines = 8\nbands = 3\ndata type = 5\ninterleave = bip\nbyte order = 0"
    bands = "wavelength = {500, 650, 800}\nfwhm = {20, 20, 20}"
    (tmp_path / "a.hdr").write_text(f"ENVI\n{layout}\n{bands}\n")
    library = hullfit.Library(spectra, ["a", "b"], fine)
    result = hullfit.unmix(tmp_path / "a.hdr", endmembers=library)
    np.testing.assert_allclose(result.endmembers, seen, atol=1e-3)


def test_the_continuum_is_the_upper_convex_hull():
    rng = np.random.default_rng(0)
    x, spectra = rng.permutation(40) + rng.random(40), rng.random((20, 40)) + 0.1
    spectra[rng.random(spectra.shape) < 0.1] = np.nan
    for y, found in zip(spectra, over_continuum(spectra, x), strict=True):
        points = np.column_stack([x, y])[np.isfinite(y)]
        a, b, c = ConvexHull(points).equations.T[..., None]
        top = np.min((-(a * x + c) / b)[b[:, 0] > 0], axis=0)
        np.testing.assert_allclose(found, y / top)


def test_without_its_continuum_a_scene_is_mapped_whatever_its_light():
    options = {"endmembers": TRUTH.endmembers, "continuum": True}
    light = np.random.default_rng(0).uniform(0.2, 5, (30, 40, 1))
    plain, lit = (hullfit.unmix(cube, **options) for cube in (TRUTH.cube, TRUTH.cube * light))
    np.testing.assert_allclose(lit.abundances, plain.abundances, atol=1e-4)
    np.testing.assert_allclose(plain.endmembers.max(axis=1), 1)
    assert np.corrcoef(plain.abundances.ravel(), TRUTH.abundances.ravel())[0, 1] > 0.9


def test_a_library_that_explains_little_still_gives_a_few_minerals(data):
    *_, features = cuprite()
    assert features["selected"] <= 6
    assert "Alunite" in features["the commonest"] and "Kaolin" in features["the commonest"]

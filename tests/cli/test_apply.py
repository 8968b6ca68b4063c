import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from numpy.testing import assert_allclose

from hullfit.datasets import make_scene
from hullfit.io.scenes.envi import write_envi

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def weights(folder):
    return pd.read_csv(f"{folder}/weights.csv").filter(regex="archetype_|selected_|Endm").to_numpy()


def raster(path):
    with rasterio.open(path) as file:
        return file.read()


@pytest.mark.parametrize(
    "arguments",
    [
        "archetypes mixed.csv -k 2 --delta 0.1",
        "archetypes survey.csv --fit region",
        "archetypes counts.csv",
        "select survey.csv -k 12",
        "select counts.csv",
        "unmix grain.csv",
    ],
)
def test_rows_keep_their_weights_in_any_company_and_order_of_columns(
    hullfit, mixed, survey, counts, curves, arguments
):
    file = arguments.split()[1]
    assert hullfit(*arguments.split(), "-o", "run")[0] == 0
    assert hullfit("apply", "run", file, "-o", "own")[0] == 0
    assert_allclose(weights("own"), weights("run"), atol=1e-8)
    assert {path.name for path in Path("own").iterdir()} == {p.name for p in Path("run").iterdir()}
    frame = pd.read_csv(file, keep_default_na=False)
    frame.iloc[[20, 3], ::-1].assign(extra=[1.5, 2]).to_csv("new.csv", index=False)
    assert hullfit("apply", "own", "new.csv", "-o", "new")[0] == 0
    assert_allclose(weights("new"), weights("run")[[20, 3]], atol=1e-8)


@pytest.mark.parametrize("arguments", ["select counts.h5ad --layer raw", "unmix upright.csv"])
def test_how_a_table_was_read_is_kept(hullfit, counts, curves, arguments):
    assert hullfit(*arguments.split(), "-o", "run")[0] == 0
    assert hullfit("apply", "run", arguments.split()[1], "-o", "own")[0] == 0
    assert_allclose(weights("own"), weights("run"), atol=1e-8)


def test_a_decimal_mark_is_kept_and_a_new_code_is_known_in_one_row(hullfit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 6, (60, 4)), columns=list("abcd"))
    frame["pay"] = [f"{x // 1000}.{x % 1000:03}" for x in rng.integers(1000, 9000, 60)]
    frame.to_csv("t.csv", sep=";", index=False)
    assert hullfit("archetypes", "t.csv", "-k", 3, "--decimal", "comma", "-o", "run")[0] == 0
    for name, cell in {"own": frame["a"][0], "code": 99, "gap": ""}.items():
        frame[:1].assign(a=cell).to_csv(f"{name}.csv", sep=";", index=False)
        assert hullfit("apply", "run", f"{name}.csv", "-o", name)[0] == 0
    assert_allclose(weights("own"), weights("run")[:1], atol=1e-8)
    assert_allclose(weights("code"), weights("gap"))


def test_what_cannot_be_applied(hullfit, survey):
    frame, _ = survey
    assert hullfit("archetypes", "survey.csv", "-k", 3, "-o", "run")[0] == 0
    frame.rename(columns={"Q2": "Q2x"}).to_csv("renamed.csv", index=False)
    frame.replace("Agree", "Quite so").to_csv("reworded.csv", index=False)
    for arguments, cause in {
        "run renamed.csv": "no column 'Q2'. Did you mean 'Q2x'",
        "run reworded.csv": "'Quite so', which is not among its answers",
        "survey.csv run": "holds no run.json",
        "run survey.csv -o run --overwrite": "would delete the input",
    }.items():
        status, _, (line,) = hullfit("apply", *arguments.split())
        assert status == 1 and cause in line
    record = json.loads(Path("run/run.json").read_text())
    Path("run/run.json").write_text(json.dumps(record | {"format": 2}))
    assert "needs a newer hullfit" in hullfit("apply", "run", "survey.csv")[2][0]


@pytest.mark.parametrize("options", ["", "--no-brightness", "--continuum", "--scale 2"])
def test_maps_of_a_scene_its_crop_and_its_other_bands(hullfit, options):
    scene = make_scene((40, 50), 4, n_bands=60, variability=0.02, shading=0.2)
    write_envi(Path("a.img"), scene.cube, scene.wavelengths)
    write_envi(Path("crop.img"), scene.cube[:5, :6, ::-1], scene.wavelengths[::-1])
    write_envi(Path("coarse.img"), scene.cube[..., ::2], scene.wavelengths[::2])
    assert hullfit("unmix", "a.hdr", "-k", 4, "-o", "run", *options.split())[0] == 0
    for name in ("a", "crop", "coarse"):
        assert hullfit("apply", "run", f"{name}.hdr", "-o", name)[0] == 0
    for layer in ("abundances.tif", "uncertainty.tif", "residual.tif"):
        assert_allclose(raster(f"a/{layer}"), raster(f"run/{layer}"), atol=1e-6)
        assert_allclose(raster(f"crop/{layer}"), raster(f"run/{layer}")[:, :5, :6], atol=1e-5)
    assert np.abs(raster("coarse/abundances.tif") - raster("run/abundances.tif")).mean() < 0.03


def test_classes_stay_classes(hullfit, data):
    scene, library = data / "berlin/EnMAP_BerlinUrbanGradient.hdr", data / "formats/berlin"
    given = "--endmembers", library / "library_berlin.sli", "--classes", "level_1"
    assert hullfit("unmix", scene, *given, "-o", "run")[0] == 0
    assert hullfit("apply", "run", scene, "-o", "own")[0] == 0
    assert_allclose(raster("own/abundances.tif"), raster("run/abundances.tif"), atol=1e-6)


def test_results_in_format_1(hullfit, data):
    if not (stored := data.parent / "released" / "format-1").is_dir():
        pytest.skip("the first release's results are not beside the data")
    shutil.copytree(stored, "old")
    for run in ("archetypes", "selected"):
        assert hullfit("apply", f"old/{run}", "old/wine.csv", "-o", run)[0] == 0
        assert_allclose(weights(run), weights(f"old/{run}"), atol=1e-8)
    assert hullfit("apply", "old/scene", data / "dlr_hysu" / "All.tif", "-o", "scene")[0] == 0
    for layer in ("abundances.tif", "brightness.tif", "residual.tif"):
        assert_allclose(raster(f"scene/{layer}"), raster(f"old/scene/{layer}"), atol=1e-5)

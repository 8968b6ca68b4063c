"""How well ``unmix`` does at its defaults, on public scenes, their variants and generated ones.

Run ``python -m benchmarks.unmixing_accuracy`` with HULLFIT_DATA set to the data folder.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import hullfit
from benchmarks.harness import DATA
from hullfit.datasets.scenes import GeneratedScene, make_scene
from hullfit.geometry.metrics import angles, match_one_to_one

CONDITIONS: dict[str, dict] = {
    "30 dB": {},
    "25 dB": {"snr": 25},
    "no noise": {"snr": np.inf},
    "shading": {"shading": 0.5},
    "variability": {"variability": 0.03},
    "dark material": {"dark": 0.1},
    "material on 0.2%": {"rare": 0.002},
    "noise by band": {"band_noise": 30, "snr": 25},
    "spikes": {"n_spikes": 20, "rare": 0.002},
    "no pure pixels": {"purity": 0.8},
    "no pure pixels, evenly mixed": {"purity": 0.7, "concentration": 1.0},
    "one pure pixel each": {"concentration": 1.0},
    "the same, with variability": {"concentration": 1.0, "variability": 0.03},
    "six of these at once": {
        "shading": 0.3,
        "variability": 0.02,
        "dark": 0.2,
        "rare": 0.002,
        "band_noise": 10,
        "n_spikes": 10,
    },
}


@dataclass(frozen=True)
class Public:
    """A real scene, its reference spectra and, where there are any, its reference abundances."""

    cube: np.ndarray
    spectra: np.ndarray
    k: int
    abundances: np.ndarray | None = None


def public_scenes(data: Path) -> dict[str, Public]:
    """Samson, Jasper Ridge and the two HySU scenes."""
    scenes = {}
    for name, file, truth in (
        ("Samson", "samson/Samson.mat", "samson/Samson_GT.mat"),
        ("Jasper", "jasper/jasperRidge2_R198.mat", "jasper/Jasper_GT.mat"),
    ):
        cube, reference = hullfit.read_cube(data / file).read(), loadmat(data / truth)
        abundances = reference["A"].T.reshape((*cube.shape[:2], -1), order="F")
        scenes[name] = Public(cube, reference["M"].T, abundances.shape[2], abundances)
    field = np.loadtxt(data / "dlr_hysu" / "DLR_HySU_SVC_ASCII.txt", skiprows=8)[:, 1:].T
    for name, k in (("Full", 9), ("All", 6)):
        cube = hullfit.read_cube(data / "dlr_hysu" / f"{name}.tif").read()
        scenes[f"HySU {name}"] = Public(cube, field, k)
    return scenes


def cuprite(data: Path) -> Public:
    """A crop of Cuprite, with three library minerals that are known to occur in it."""
    cube = hullfit.read_cube(data / "cuprite" / "Rcuprite50x90x188.mat").read()
    library = loadmat(data / "cuprite" / "USGS_lib_DesertVanish_Montmorillonite_Alunite_188b.mat")
    return Public(cube, next(v for name, v in library.items() if name[0] != "_").T, 6)


def variants(scene: Public) -> Iterator[tuple[str, Public]]:
    """Flips, band subsets and crops. Every crop keeps some of each reference material."""
    rows, cols, bands = scene.cube.shape
    for name, cut in {
        "flipped": np.s_[::-1, ::-1],
        "even rows": np.s_[::2],
        "odd columns": np.s_[:, 1::2],
        "upper left": np.s_[: rows * 7 // 8, : cols * 7 // 8],
        "lower right": np.s_[rows // 8 :, cols // 8 :],
    }.items():
        yield name, Public(scene.cube[cut], scene.spectra, scene.k)
    for name, cut in {
        "every 2nd band": np.s_[::2],
        "every 5th band": np.s_[::5],
        "first 3/4 of bands": np.s_[: bands * 3 // 4],
        "last 3/4 of bands": np.s_[bands // 4 :],
    }.items():
        kept = replace(scene, cube=scene.cube[..., cut], spectra=scene.spectra[:, cut])
        yield name, replace(kept, abundances=None)


def score_public(scene: Public) -> tuple[float, float, int]:
    """The mean angle, the abundance error under the published protocol, and the automatic count."""
    result = hullfit.unmix(scene.cube, scene.k, lazy=True)
    found, _, degrees = match_one_to_one(result.endmembers, scene.spectra)
    error = np.nan
    if scene.abundances is not None:
        pixels, endmembers = scene.cube.reshape(-1, scene.cube.shape[2]), result.endmembers[found]
        weights = hullfit.simplex_lstsq(_unit(pixels), _unit(endmembers))
        error = _rms(weights - scene.abundances.reshape(weights.shape))
    return float(degrees.mean()), error, result.count.best


def score_generated(scene: GeneratedScene) -> tuple[float, float, float, int]:
    """The mean and worst angles, the abundance error, and the automatic count."""
    result = hullfit.unmix(scene.cube, len(scene.endmembers))
    found, _, degrees = match_one_to_one(result.endmembers, scene.endmembers)
    error = _rms((result.abundances[..., found] - scene.abundances)[~scene.spiked])
    return float(degrees.mean()), float(degrees.max()), error, result.count.best


def generated(spectra: np.ndarray, condition: str, seeds: int = 3) -> Iterator[GeneratedScene]:
    """Scenes of 3, 5, 7 and 10 of the given spectra."""
    for k in (3, 5, 7, 10):
        for seed in range(seeds):
            options = CONDITIONS[condition]
            yield make_scene((100, 100), k, spectra=spectra, random_state=[k, seed], **options)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def main() -> None:
    scenes = public_scenes(DATA)
    print("| scene | k | mean angle | nearest pixels | abundance RMSE | count |")
    print("|---|---|---|---|---|---|")
    for name, scene in (scenes | {"Cuprite crop": cuprite(DATA)}).items():
        angle, error, count = score_public(scene)
        floor = angles(scene.spectra, scene.cube.reshape(-1, scene.cube.shape[2])).min(1).mean()
        cells = f"{angle:.2f}° | {floor:.2f}° | {error:.3f} | {count}".replace("nan", "")
        print(f"| {name} | {scene.k} | {cells} |")

    print(f"\n| mean angle (count) | {' | '.join(scenes)} |\n|---|---|---|---|---|")
    for row in zip(*map(variants, scenes.values()), strict=True):
        cells = ["{0:.2f}° ({2})".format(*score_public(scene)) for _, scene in row]
        print(f"| {row[0][0]} | {' | '.join(cells)} |")

    usgs = loadmat(DATA / "usgs" / "USGS_pruned_10_deg.mat")["B"].T
    print(
        "\n| generated | mean angle | worst | abundance RMSE | exact count |\n|---|---|---|---|---|"
    )
    for condition in CONDITIONS:
        suite = [(score_generated(s), len(s.endmembers)) for s in generated(usgs, condition)]
        means, worst, errors, counts = np.transpose([score for score, _ in suite])
        exact = f"{np.sum(counts == [k for _, k in suite])} of {len(suite)}"
        cells = f"{means.mean():.2f}° | {worst.max():.2f}° | {errors.mean():.3f} | {exact}"
        print(f"| {condition} | {cells} |")


if __name__ == "__main__":
    main()

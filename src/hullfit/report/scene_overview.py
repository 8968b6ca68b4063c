"""What a report keeps of a scene's maps as they stream past: small copies, and exact totals."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

_ALL_PIXELS, _MAP_PIXELS, _MAP_SIDE = 1_200_000, 250_000, 1500  # bounds on what a page shows
_READ_VALUES = 2**27  # a larger scene is not read again for the sake of its picture
_TRUE_COLOUR = np.array([640.0, 550.0, 460.0])


class Overview:
    """Every ``step``-th row and column of the abundances, residual and brightness.

    ``shown`` is the number of maps that will share the page. With none, only totals are kept.
    """

    def __init__(self, shape: tuple[int, ...], k: int, shown: int) -> None:
        rows, cols = shape
        room = min(_MAP_PIXELS, _ALL_PIXELS / shown) if shown else 1
        self.step = math.ceil(max(math.sqrt(rows * cols / room), max(shape) / _MAP_SIDE))
        self.layers = np.empty((-(-rows // self.step), -(-cols // self.step), k + 2), np.float32)
        self.used, self.sums, self.leads = 0, np.zeros(k + 2), np.zeros(k, int)

    def add(self, top: int, lines: np.ndarray) -> None:
        """Take in the (lines, cols, k + 2) values that start at line ``top``."""
        kept, first = lines[-top % self.step :: self.step, :: self.step], -(-top // self.step)
        self.layers[first : first + len(kept)] = kept
        pixels = lines.reshape(-1, lines.shape[2])
        if not (known := np.isfinite(pixels[:, 0])).all():
            pixels = pixels[known]
        self.used += len(pixels)
        self.sums += np.einsum("ij->j", pixels, dtype=float)
        self.leads += np.bincount(pixels[:, :-2].argmax(axis=1), minlength=len(self.leads))

    def picture(self, scene: Any, endmembers: np.ndarray) -> tuple[np.ndarray, str]:
        """The scene in three bands on the grid of the small maps, and a sentence on how."""
        good = np.flatnonzero(np.isfinite(endmembers).all(axis=0))
        bands, how = _colour_bands(good, scene.wavelengths)
        if scene.size * endmembers.shape[1] > _READ_VALUES:
            image = self.layers[..., :-2] @ endmembers[:, bands] * self.layers[..., -1:]
            return image, f"{how}, as the fit reproduces them"
        rows, cols = np.ogrid[: scene.shape[0] : self.step, : scene.shape[1] : self.step]
        distinct, order = np.unique(bands, return_inverse=True)
        pixels = replace(scene, use_dask=False).pixels(distinct)
        image = pixels.take((rows * scene.shape[1] + cols).ravel())[:, order]
        image[np.isnan(self.layers[..., 0]).ravel()] = np.nan
        return image.reshape(*self.layers.shape[:2], 3), how


def _colour_bands(good: np.ndarray, wavelengths: np.ndarray | None) -> tuple[np.ndarray, str]:
    """Red, green and blue where the scene has them, or else three bands far apart."""
    if wavelengths is None:
        bands = (
            good if len(good) == 3 else good[(np.array([0.5, 0.25, 0.08]) * len(good)).astype(int)]
        )
        return bands, "False colour from bands {}, {} and {}".format(*bands + 1)
    good = good[np.argsort(wavelengths[good])]
    bands = good[np.abs(wavelengths[good] - _TRUE_COLOUR[:, None]).argmin(axis=1)]
    if not (natural := np.abs(wavelengths[bands] - _TRUE_COLOUR).max() < 40):
        bands = good[(np.array([0.85, 0.5, 0.15]) * len(good)).astype(int)]
    centres = "{:.0f}, {:.0f} and {:.0f} nm".format(*wavelengths[bands])
    return bands, f"{'True' if natural else 'False'} colour from {centres}"

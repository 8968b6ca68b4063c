"""The mixing model: pixel ≈ brightness × abundances @ endmembers, with or without brightness."""

import numpy as np

from hullfit.blocks import Block
from hullfit.geometry.simplex import Hull
from hullfit.unmixing.survey import GAPPY, WHOLE, triage, with_nan

_REACH = 1e3  # how many times brighter than the brightest endmember a pixel may be


class Cone:
    """All non-negative combinations of some spectra: a tall simplex with its tip at zero."""

    def __init__(self, spectra: np.ndarray) -> None:
        norms = np.linalg.norm(spectra, axis=1)
        self.stretch = _REACH * norms.max() / np.where(norms > 0, norms, np.inf)
        self.hull = Hull(np.vstack([spectra * self.stretch[:, None], np.zeros_like(spectra[0])]))

    def project(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Each row's coefficients, and its squared distance from the cone."""
        weights, squares = self.hull.project(block)
        return weights[:, :-1] * self.stretch, squares


class Mapper:
    """The pass that turns pixels into abundances, residual and brightness."""

    def __init__(self, endmembers: np.ndarray, shaded: bool) -> None:
        self.hull, self.cone = Hull(endmembers), Cone(endmembers) if shaded else None

    def __call__(self, block: Block, index: np.ndarray) -> np.ndarray:
        kinds = triage(block)
        if (kinds == WHOLE).all():
            return self._layers(block)
        layers = np.full((len(block), len(self.hull.gram) + 2), np.nan)
        layers[kinds == WHOLE] = self._layers(block[kinds == WHOLE])
        gappy = with_nan(block[kinds == GAPPY])
        layers[kinds == GAPPY] = self._layers(gappy)
        layers[kinds == GAPPY, -2] /= np.sqrt(np.isfinite(gappy).mean(axis=1))
        return layers

    def _layers(self, block: Block) -> np.ndarray:
        weights, squares = (self.cone or self.hull).project(block)
        brightness = weights.sum(axis=1) if self.cone else np.ones(len(block))
        if self.cone:
            unlit = np.flatnonzero(
                brightness == 0
            )  # nothing but noise: give it the nearest mixture
            weights /= np.where(brightness > 0, brightness, 1)[:, None]
            weights[unlit] = self.hull.weights(block[unlit])
        return np.column_stack([weights, np.sqrt(squares / block.shape[1]), brightness])


def is_shaded(pixels: np.ndarray, endmembers: np.ndarray) -> bool:
    """Whether a brightness for each pixel explains clearly more than any other one parameter would.

    A zero endmember stands for shade already.
    """
    if not endmembers.any(axis=1).all() or len(endmembers) >= pixels.shape[1]:
        return False
    weights, free = Cone(endmembers).project(pixels)
    gain = np.mean(Hull(endmembers).project(pixels)[1] - free)
    errors = np.nan_to_num(pixels - weights @ endmembers)
    rival = errors[:: -(-len(errors) // 8)]
    for _ in range(3):  # towards the direction in which the errors are largest
        rival = np.linalg.qr(errors.T @ (errors @ rival.T))[0].T
    other = np.linalg.norm(errors @ rival.T, 2) ** 2 / len(errors)
    return bool(gain > 2 * other + 1e-8 * np.mean(endmembers**2) * pixels.shape[1])

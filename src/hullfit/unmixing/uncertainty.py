"""The standard deviations of abundances, from the Gaussian posterior of the weights.

Each weight's prior variance is its mean square in the scene, so that a rare material adds little
doubt to the others, and has little where it is not found.
"""

from typing import NamedTuple

import numpy as np

from hullfit.unmixing.mixing import Model

_FARTHEST = 10  # standard deviations: a pixel counts for no more in the calibration


class Uncertainty(NamedTuple):
    """The covariance of the classes' weights, and two factors on each one's deviation."""

    covariance: np.ndarray
    found: np.ndarray  # where a material is found, its rarity says nothing more
    factors: np.ndarray

    @classmethod
    def calibrate(cls, model: Model, pixels: np.ndarray) -> "Uncertainty":
        """Measure it on some pixels without gaps.

        Errors that lie along the endmembers leave no residual, so the model may understate them.
        But no abundance is negative, and unconstrained estimates that are negative measure those.
        """
        filtered, classes = pixels @ model.filters.T, model.classes
        weights, errors, _ = model.fit(
            filtered, pixels @ model.spectra.T, np.sum(pixels**2, axis=1)
        )
        priors = 1 / (np.mean(weights**2, axis=0) + model.brightness**2 / len(pixels))
        covariance = np.linalg.inv(model.gram + model.pull + np.diag(priors))
        found = factors = np.ones(classes.shape[1])
        if len(classes) == len(found):
            found = np.maximum(1 - covariance.diagonal() * priors, covariance.diagonal()) ** -0.5
            free = (filtered + model.pull * model.brightness) @ model.covariance
            spreads = np.sqrt(
                np.outer(model.scales(errors), np.maximum(model.covariance.diagonal(), 1e-300))
            )
            squares = np.clip(free / spreads, -_FARTHEST, 0) ** 2
            # Their mean is 1 for an absent material, and less where small abundances abound.
            means = squares.sum(axis=0) / (np.count_nonzero(squares, axis=0) + 10)
            factors = np.sqrt(np.maximum(means / 0.8, 1))
        return cls(classes.T @ covariance @ classes, found, factors)

    def __call__(self, abundances: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """The deviations of (n, k) abundances, by the delta method, for pixels of these scales."""
        V = self.covariance
        variances = abundances * V.sum() - 2 * V.sum(axis=0)
        variances *= abundances
        variances += np.where(abundances > 0, V.diagonal() * self.found**2, V.diagonal())
        variances *= np.outer(scales, self.factors**2)
        return np.sqrt(np.abs(variances, out=variances), out=variances)

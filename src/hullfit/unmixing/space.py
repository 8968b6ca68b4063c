"""The few coordinates in which pixels are compared."""

from dataclasses import dataclass

import numpy as np

from hullfit.geometry.moments import Moments
from hullfit.geometry.noise import band_noise, noise_profile, signal_rank
from hullfit.geometry.subspace import principal_axes

_FLOOR = 1e-4  # of the typical value: the least noise that float32 sums can tell from none
_NOISY = 2.0  # a band counts for less once its noise is this many times the upper quartile's
_MANY_BANDS = 100  # from here, regression on the others measures a band's noise well enough


@dataclass(frozen=True)
class Space:
    """Principal axes through zero, since shade moves a pixel towards zero.

    Attributes
    ----------
    axes : array of shape (bands, r)
        ``pixels @ axes`` are the coordinates.
    weights : array of shape (bands,)
        How much each band counts: 1 unless it is unusually noisy.
    band_noise : array of shape (bands,)
        Each band's standard deviation of noise.
    spreads : array of shape (r,)
        The root mean square of each coordinate.
    rank : int
        How many directions stand above the noise, which may be more than r.
    """

    axes: np.ndarray
    weights: np.ndarray
    band_noise: np.ndarray
    spreads: np.ndarray
    rank: int

    @property
    def noise(self) -> float:
        """The standard deviation of noise along the noisiest axis of the signal."""
        return float(np.sqrt(np.max(self.band_noise**2 @ self.axes[:, : self.rank] ** 2)))

    def denoise(self, means: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Drop from means of ``counts`` pixels whatever lies off the signal and could be noise."""
        axes = self.axes[:, : self.rank]
        rest = means - means @ axes @ axes.T / self.weights**2
        seen = np.maximum(np.mean((rest / self.band_noise) ** 2, axis=1) * counts, 1e-300)
        return means - rest * np.minimum(1.2 / seen, 1)[:, None]


def about_zero(pixels: np.ndarray) -> Moments:
    """The pixels' moments about zero, not about their mean."""
    return Moments(len(pixels), np.zeros(pixels.shape[1]), pixels.T @ pixels)


def fit_space(summary: Moments, width: int) -> Space:
    """The first ``width`` axes, from moments about zero."""
    n, d = summary.count, len(summary.mean)
    floor = _FLOOR**2 * summary.variances.mean()
    summary = Moments(n, summary.mean, summary.scatter + n * floor * np.eye(d))
    noise = np.sqrt((band_noise if n > 4 * d >= 4 * _MANY_BANDS else noise_profile)(summary))
    rank = max(signal_rank(principal_axes(summary.scaled(1 / noise)))[0], 1)
    weights = np.minimum(_NOISY * np.quantile(noise, 0.75) / noise, 1)
    subspace = principal_axes(summary.scaled(weights)).leading(width)
    axes = subspace.basis.T * weights[:, None]
    return Space(axes, weights, noise, np.sqrt(subspace.variances), rank)

"""Scenes that are exact mixtures plus noise, for which more can be said than for others.

Such a scene has as many directions of signal as materials, and its pixels fill a cone over them.
Without shading they lie on one plane across that cone, and brightness tells materials apart too.
"""

from dataclasses import dataclass

import numpy as np

from hullfit.unmixing.cloud import Condensed, condense, lifted
from hullfit.unmixing.enclosing import excess
from hullfit.unmixing.refining import within_noise
from hullfit.unmixing.space import Space

_EXACT, FITS = 1.25, 3.0  # times the variance that noise would put outside the corners
_CLEAR = 1.5  # degrees from the others' mixtures: the faintest variants of materials lie nearer
_LEAST_BANDS = 12  # fewer cannot tell noise from signal
_SHADE = 0.03  # of the mean brightness: a corner darker than this is shade, not a material


@dataclass(frozen=True)
class Linear:
    """An exact model: its pixels, a group near each corner, and whether they lie on one plane."""

    condensed: Condensed
    picks: list[int]
    flat: bool

    @property
    def k(self) -> int:
        return len(self.picks)

    @property
    def reason(self) -> str:
        """Why there are k materials."""
        return f"Mixtures of {self.k} distinct spectra, and no fewer, leave nothing but noise."


def recognise(coordinates: np.ndarray, space: Space, n_groups: int) -> Linear | None:
    """The exact model that fits the pixels, if there is one."""
    rank, bands = space.rank, len(space.weights)
    if bands < _LEAST_BANDS or rank >= min(coordinates.shape[1], bands / 2, len(coordinates) / 2):
        return None
    points = coordinates[:, :rank]
    variances, normals = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))
    across = space.band_noise**2 @ (space.axes[:, :rank] @ normals[:, 0]) ** 2
    if variances[0] <= (1.1 + 4 * np.sqrt(2 / len(points))) * across:
        return _try(lifted(points @ normals[:, 1:]), True, space, n_groups) if rank > 1 else None
    # Either there is shade, or one more material whose shape is a mixture of the others'.
    model = _try(lifted(points), True, space, n_groups, must_fit=True) if rank > 1 else None
    if model:
        means = [points[own].mean(axis=0) for own in model.condensed.members(model.picks)]
        if np.linalg.norm(means, axis=1).min() > _SHADE * space.spreads[0]:
            return model
    return _try(points, False, space, n_groups)


def _try(
    points: np.ndarray, flat: bool, space: Space, n_groups: int, must_fit: bool = False
) -> Linear | None:
    """A model with a corner for each dimension, if all those corners are distinct."""
    condensed, k = condense(points, n_groups), points.shape[1]
    pixels, groups = condensed.pixels, condensed.groups
    picks, heights = groups.spread()
    if len(picks) < k:
        return None
    corners = pixels.means(within_noise(pixels, condensed.members(picks), space.noise))
    fit = excess(pixels, corners, space.noise)
    clearances = [groups.misfits(picks[:j] + picks[j + 1 :])[picks[j]] for j in range(k)]
    clearance, noise = np.degrees([min(clearances), space.noise / np.median(pixels.lengths)])
    exact = fit <= _EXACT and clearance >= 2 * noise and len(space.weights) >= 8 * k
    clear = fit <= FITS and clearance >= _CLEAR
    # Variation fades into the noise. Materials do not, even if none of their pixels is pure.
    abrupt = heights[-1] >= _CLEAR / 3 and (clearance >= _CLEAR or heights[-1] >= 7 * noise)
    return Linear(condensed, picks, flat) if exact or clear or (abrupt and not must_fit) else None

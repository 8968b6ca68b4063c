"""The few spectra of a large library that a scene needs: collaborative sparse regression.

    minimise ‖Y − W L‖² + λ Σ_j ‖W_:j‖ᵖ  over W ≥ 0.

This is the paper's mixed norm with the library L as the dictionary, and Y holds the means of groups
of pixels. Each round puts a ridge in place of the norm, and p falls from 1 to 0. λ follows the
error, so a spectrum stays if it lowers that by a fixed share, whatever the noise.
"""

import numpy as np

from hullfit.extraction.cloud import Cloud, unit
from hullfit.extraction.condense import condense
from hullfit.extraction.subspace import Axes
from hullfit.unmixing.mixing import nonnegative

_GROUPS, _RANK = 64, 32
_TRENDS, _BROAD = 4, 0.1  # slow cosines, and how much they count: grain size and light change them
_SHARE = 0.05
_POWERS = [1, 1, 1, 0.75, 0.5, 0.25, *[0] * 9]
_FAINT = 0.003  # of the pixels: a spectrum that makes up less is not needed


def needed(pixels: np.ndarray, library: np.ndarray) -> np.ndarray:
    """The rising positions of the library's spectra that some pixels without gaps are made of."""
    axes, ones = Axes.of(pixels, False, _RANK), np.ones(len(pixels))
    basis = axes.subspace.leading(axes.rank if pixels.shape[1] > _RANK else _RANK).basis
    groups = condense(Cloud.of_cone(pixels @ basis.T, ones, ones), _GROUPS).groups
    shares = np.minimum(groups.masses, 16)  # so that a rare material counts, once it is sure
    shares /= shares.sum()
    d = library.shape[1]
    trends = unit(np.cos(np.pi * np.outer(np.arange(min(_TRENDS, d // 8)), np.arange(d) + 0.5) / d))
    Y, atoms = (x - (1 - _BROAD) * x @ trends.T @ trends for x in (groups.points @ basis, library))
    atoms = unit(atoms)
    Y /= np.sqrt(shares @ np.sum(Y**2, axis=1))
    kept, ridges = np.arange(len(atoms)), np.zeros(len(atoms))
    for p in _POWERS:
        own = atoms[kept]
        weights = nonnegative(own @ own.T + np.diag(ridges), Y @ own.T, 30)
        fitted = weights @ own  # its scale is restored, or the ridges would feed on their shrinkage
        weights *= shares @ np.sum(Y * fitted, axis=1) / (shares @ np.sum(fitted**2, axis=1) or 1)
        error = shares @ np.sum((Y - weights @ own) ** 2, axis=1) + 1e-12
        norms = np.sqrt(shares @ weights**2) + 1e-30
        kept, norms = (values[norms > 1e-4 * norms.max()] for values in (kept, norms))
        ridges = _SHARE * error * norms ** (p - 2.0) / np.mean(norms**p)
    return kept[norms >= min(_FAINT, norms.max())]

"""Endmembers beyond the pixels, for a scene of exact mixtures in which none is pure.

Such pixels still reach the faces of the true simplex, wherever a material is absent. So the
smallest simplex that holds them all, but for noise, is the true one.
"""

import numpy as np

from hullfit.unmixing.cloud import Cloud, nearest_mixtures, unit

_PIXELS = 4096
_BLUR = 1.5  # standard deviations of noise by which a pixel may lie outside a face
_OUTSIDE = 0.01  # the share of pixels that may lie farther out
_LEAST_PURITY = 0.5
_SOFT = 0.005  # the abundance over which the penalty for that sets in


def excess(pixels: Cloud, corners: np.ndarray, noise: float) -> float:
    """How far the pixels lie outside the corners' cone, over what noise alone would give.

    Noise adds about its variance for each dimension in which a pixel's mixture cannot follow it.
    """
    weights, outside = nearest_mixtures(pixels.directions, corners)
    fixed = pixels.directions.size - np.count_nonzero(weights)
    return float(np.sum((outside * pixels.lengths) ** 2) / (max(int(fixed), 1) * noise**2))


def enclose(pixels: Cloud, corners: np.ndarray, noise: float) -> np.ndarray | None:
    """The corners of the smallest simplex round the pixels, or None if they do not pin it down.

    With A the abundances of the given corners, minimise −log det Q + λ Σ max(−A Q − blur, 0).
    """
    from scipy.optimize import minimize

    k, step = len(corners), -(-len(pixels.lengths) // _PIXELS)
    inverse = np.linalg.pinv(corners)
    A = pixels.directions[::step] @ inverse
    blur = _BLUR * noise / pixels.lengths[::step, None]
    A /= np.maximum(A.sum(axis=1, keepdims=True), 0.1)
    trust = pixels.trust[::step, None] ** 2
    trust *= (k - 1) / _OUTSIDE / trust.sum()

    def transform(change: np.ndarray) -> np.ndarray:
        change = change.reshape(k, k)
        return np.eye(k) + change - change.mean(axis=1, keepdims=True)  # abundances still sum to 1

    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        Q = transform(change)
        normals = inverse @ Q
        sizes = np.linalg.norm(normals, axis=0)
        depths = np.maximum(-A @ Q - blur * sizes, 0)
        slopes = np.minimum(depths / _SOFT, 1)
        penalty = np.sum(trust * slopes * (depths - _SOFT / 2 * slopes))
        gradient = -np.linalg.pinv(Q).T - A.T @ (trust * slopes)
        gradient -= inverse.T @ (normals / sizes * np.sum(trust * slopes * blur, axis=0))
        gradient -= gradient.mean(axis=1, keepdims=True)
        return penalty - np.linalg.slogdet(Q)[1], gradient.ravel()

    # A triangle with its tips cut off is a hexagon, which fits in an upside-down triangle too.
    starts = [(scale - 1) * np.eye(k).ravel() for scale in (0.6, -0.6)[: 1 + (k == 3)]]
    options = {"jac": True, "method": "L-BFGS-B", "options": {"maxiter": 300}}
    Q = transform(min((minimize(objective, x, **options) for x in starts), key=lambda r: r.fun).x)
    # A face that no pixels lie on is free to tilt, which sends corners far from all of them.
    reached = np.quantile(A @ Q, 0.999, axis=0).min() >= _LEAST_PURITY
    return unit(np.linalg.pinv(Q) @ corners) if reached else None


def spectra_at(corners: np.ndarray, cloud: Cloud, pixels: np.ndarray) -> np.ndarray:
    """The spectra in these directions, scaled so that the pixels' abundances add up to about 1."""
    weights = cloud.directions * cloud.lengths[:, None] @ np.linalg.pinv(corners)
    spectra = np.linalg.lstsq(weights, pixels)[0]
    scales = np.linalg.lstsq(weights, np.ones(len(weights)))[0]
    scales = np.maximum(scales, scales.max() / 100)
    return spectra / (scales / np.mean(weights @ scales))[:, None]

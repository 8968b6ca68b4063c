"""Minimum volume: corners beyond the points, for mixtures of which none is pure.

Such points still come near the faces of the true simplex, wherever a component is scarce. If they
fill it evenly and are blurred by logistic noise, the likeliest simplex minimises

    log volume + mean over points of Σ_j softplus(−a_j / σ_j),

where a_j is a point's abundance of corner j, and σ_j the noise in it. As the noise vanishes, that
is the smallest simplex that holds all the points (Craig, 1994).

A few points leave the faces free to tilt. But components that cannot be negative also lie within an
outer simplex, and where each has columns of its own, its faces are parallel to the true ones
(Lawton and Sylvestre, 1971). The second term makes that simplex as large as it can be.
"""

import numpy as np

from hullfit.extraction.cloud import Cloud, norms
from hullfit.extraction.refine import PURE
from hullfit.geometry.sampling import evenly

_POINTS = 4096
_EXCESS = 3  # times the variance that noise alone leaves outside the right corners
_BLURRED = 0.25  # noise in an abundance above which no face can be seen
_SMOOTH = np.array([3e-2, 3e-3, 3e-4, 3e-5])  # the least such noise, in one solve after another
_STEPS, _ABSENT = np.arange(0, 8, 0.25), (0, 0.1, 0.4)  # in scales of noise; shares of the points
_LOGISTIC = 3**0.5 / np.pi  # the scale of logistic noise of unit variance
_WORTH = 10  # points for each corner: what the columns count for
_NEGATIVE = 10  # the price of the outer corners' negative part, as a share of the mean row
_LEVEL = 0.01  # of each test
_FAINT = 0.02  # of the mean column: a smaller one belongs to no component


class _Problem:
    """The objective in Q, which takes abundances A of given corners to those of the new, A Q.

    ``errors`` takes a point's white noise to that of A, and ``spectra`` are the given corners in
    the data's columns. The variables are a change to Q, then how far out each outer face lies.
    """

    def __init__(self, A: np.ndarray, noises: np.ndarray, errors: np.ndarray, spectra: np.ndarray):
        self.A, self.noises, self.errors, self.k = A, _LOGISTIC * noises, errors, A.shape[1]
        self.spectra = spectra / np.linalg.norm(A.mean(axis=0) @ spectra)
        self.blur = np.median(noises) * np.linalg.norm(errors, axis=0).max()

    def transform(self, x: np.ndarray) -> np.ndarray:
        change = x[: self.k**2].reshape(self.k, self.k)
        return np.eye(self.k) + change - change.mean(axis=1, keepdims=True)  # Σ a_j stays 1

    def outer(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matrix that takes the new corners to the outer ones, then both in the columns."""
        margins, inner = x[self.k**2 :], np.linalg.solve(self.transform(x), self.spectra)
        stretch = (1 + margins.sum()) * np.eye(self.k) - margins
        return stretch, inner, stretch @ inner

    def __call__(
        self, x: np.ndarray, worth: float, smoothing: float = 1
    ) -> tuple[float, np.ndarray]:
        from scipy.special import expit

        A, k, Q = self.A, self.k, self.transform(x)
        inverse, volume = np.linalg.inv(Q).T, -np.linalg.slogdet(Q)[1]
        normals = self.errors @ Q
        sizes = np.linalg.norm(normals, axis=0)
        scales = smoothing * self.noises * sizes
        depths = -A @ Q / scales
        slopes = expit(depths) / len(A)
        # Blur keeps the volume above 0, however thin the simplex is.
        level = k * np.median(self.noises) ** 2
        swell = 1 + level * sizes @ sizes
        value = volume + (k - 1) / 2 * np.log(swell) + np.logaddexp(0, depths).sum() / len(A)
        widening = (k - 1) * level / swell - np.sum(slopes * depths, axis=0) / sizes**2
        gradient = self.errors.T @ (normals * widening) - A.T @ (slopes / scales) - inverse
        outward = np.zeros(k)
        if worth:
            (stretch, inner, outer), growth = self.outer(x), 1 + x[k * k :].sum()
            negative = np.minimum(outer, 0)
            size = np.sqrt(np.vdot(negative, negative) + 1e-8)
            value += worth * (_NEGATIVE * size - volume - (k - 1) * np.log(growth))
            pull = _NEGATIVE / size * negative @ inner.T
            gradient += worth * (inverse - inverse @ stretch.T @ pull)
            outward = worth * (np.trace(pull) - pull.sum(axis=0) - (k - 1) / growth)
        return value, np.append(gradient - gradient.mean(axis=1, keepdims=True), outward)

    def solve(self, worth: float) -> np.ndarray:
        from scipy.optimize import minimize

        # A triangle with its tips cut off is a hexagon, which fits in an upside-down triangle too.
        k = self.k
        starts = [np.append((s - 1) * np.eye(k), np.zeros(k)) for s in (0.7, -0.6)[: 1 + (k == 3)]]
        bounds = [(None, None)] * k**2 + [(0, 1)] * k
        options = {"jac": True, "bounds": bounds, "options": {"maxiter": 300, "maxls": 50}}
        for smoothing in np.unique(np.maximum(_SMOOTH / self.blur, 1))[::-1]:
            ends = (minimize(self, x, (worth, smoothing), **options) for x in starts)
            starts = [min(ends, key=lambda end: end.fun).x]
        return starts[0]

    def with_columns(self, plain: np.ndarray) -> np.ndarray | None:
        """Q with the outer simplex, if each of its corners has a column to itself.

        A likelihood-ratio test of the points must not prefer the ``plain`` solution to it.
        """
        from scipy.special import chdtri

        n, k = self.A.shape
        x = self.solve(min(_WORTH * k / n, 1))
        outer = np.maximum(self.outer(x)[2], 0)
        shares = outer / (outer.sum(axis=0) + _FAINT * outer.sum(axis=0).mean() + 1e-300)
        lost = 2 * n * (self(x, 0)[0] - self(plain, 0)[0])
        sound = shares.max(axis=1).min() > PURE and lost < chdtri(k * k - k, _LEVEL)
        return self.transform(x) if sound else None

    def onto_faces(self, Q: np.ndarray) -> np.ndarray:
        """Move each face in by the likeliest step, if a share of the points may lie right on it.

        Points from which a component is absent would otherwise push its face out by their noise.
        """
        from scipy.special import chdtri, expit

        steps = np.zeros(self.k)
        scales = max(_SMOOTH[-1] / self.blur, 1) * self.noises * norms(Q.T @ self.errors.T)
        for j, (a, scale) in enumerate(zip(Q.T @ self.A.T, scales.T, strict=True)):
            trials = _STEPS * np.median(scale)
            inside = expit((a - trials[:, None]) / scale) + 1e-300
            on = (1 - inside) / ((self.k - 1) * scale)
            fits = np.array([np.log(inside * (1 - p + p * on)).mean(axis=1) for p in _ABSENT])
            fits += (self.k - 1) * trials
            if 2 * len(a) * (fits.max() - fits[0].max()) > chdtri(2, _LEVEL):
                steps[j] = trials[fits.max(axis=0).argmax()]
        return (Q - steps) / (1 - steps.sum())


def _at_mean_brightness(corners: np.ndarray, points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Rays, cut by the points' own plane if an F-test shows one, or else at equal totals."""
    from scipy.special import fdtrc

    (n, k), targets = points.shape, [np.ones(len(points)), np.abs(values).sum(axis=1)]
    normals = np.linalg.lstsq(points, np.transpose(targets))[0]
    normals /= points.mean(axis=0) @ normals
    fitted, even = np.var(points @ normals, axis=0)
    chance = fdtrc(k - 1, n - k, (even / (fitted + 1e-300) - 1) * (n - k) / (k - 1))
    shown = chance < _LEVEL and (corners @ normals[:, 0] > 0).all()
    heights = corners @ normals[:, int(not shown)]
    return corners / heights[:, None] if (heights > 0).all() else corners


def minimum_volume(
    cloud: Cloud, corners: np.ndarray, values: np.ndarray, pure: float = np.inf
) -> np.ndarray | None:
    """The corners of the likeliest simplex round a cloud, in the columns of its rows' ``values``.

    The cloud has a dimension for each of the given corners. Returns None if those enclose the
    points already, or one is ``pure``, or if the points do not pin the simplex down.
    """
    some, k = evenly(len(cloud.points), _POINTS), len(corners)
    cloud, values = cloud.only(some), values[some]
    noises, (weights, residuals) = cloud.noises + cloud.rounding, cloud.fit(corners)
    if np.sum((norms(residuals) / noises) ** 2) <= _EXCESS * max(np.sum(weights == 0), 1):
        return None
    if cloud.conic:
        corners = _at_mean_brightness(corners, cloud.points, values)
    inverse = np.linalg.pinv(corners)
    A = cloud.points @ inverse
    sums, spectra = np.maximum(A.sum(axis=1, keepdims=True), 0.1), np.linalg.lstsq(A, values)[0]
    problem = _Problem(A / sums, noises[:, None] / sums, inverse[: k - (not cloud.conic)], spectra)
    if problem.blur > _BLURRED:
        return None
    plain = problem.solve(0)
    Q = problem.with_columns(plain) if len(A) < 20 * _WORTH * k else None
    Q = problem.onto_faces(problem.transform(plain)) if Q is None else Q
    # A face that no points lie on is free to tilt, which sends corners far from all of them.
    reached = np.quantile(problem.A @ Q, 0.999, axis=0).min() >= min(0.5, 4 / k)
    collapsed = Q.min() < -0.5  # it leaves the given corners far outside
    sound = reached and not collapsed and Q.max() < pure
    return np.linalg.solve(Q, spectra) if sound else None

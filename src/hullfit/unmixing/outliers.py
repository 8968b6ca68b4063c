"""Pixels that must not become endmembers: saturated, spiked, or unlike any other."""

from dataclasses import dataclass

import numpy as np

from hullfit.geometry.moments import Moments
from hullfit.unmixing.space import about_zero

_FEW = 0.05  # what more pixels than this share is the scene's nature, not a fault
_GROSS = 100.0  # times the typical value
_SPIKE = 8.0  # standard deviations
_RUN = 5
_LEAST_BANDS = 16  # among fewer, a real material may differ from the rest in one band
_SKETCH = 24  # random directions, which are enough to shortlist the oddest pixels
_LONE = 0.45  # m like pixels share a leverage of 1, so this catches one or two but not three


@dataclass(frozen=True)
class Limits:
    """The values that a working sensor gives."""

    low: float
    high: float
    ceiling: float  # at which it saturates, if it does

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Limits":
        some = pixels[:: -(-len(pixels) // 512)]
        typical = float(np.quantile(np.abs(some).max(axis=1), 1 - _FEW))
        signed = np.mean(some.min(axis=1) < -typical / 4) > _FEW
        top = float(np.max(pixels, where=pixels < _GROSS * typical, initial=-np.inf))
        clipped = np.mean((some == top).sum(axis=1) > 2) > _FEW
        return cls(
            -typical * (_GROSS if signed else 1), _GROSS * typical, np.inf if clipped else top
        )

    def broken(self, pixels: np.ndarray) -> np.ndarray:
        """Which pixels pass the limits, or lie flat at the ceiling in three bands."""
        peaks = pixels.max(axis=1)
        broken = (peaks > self.high) | (pixels.min(axis=1) < self.low)
        high = np.flatnonzero(peaks >= self.ceiling)
        broken[high] |= (pixels[high] == peaks[high, None]).sum(axis=1) > 2
        return broken


class Ordinary:
    """How the bands of some pixels vary together."""

    def __init__(self, summary: Moments) -> None:
        self.count, d = summary.count, len(summary.mean)
        scales = np.sqrt(summary.variances + 1e-12 * summary.variances.mean())
        correlation = summary.covariance / np.outer(scales, scales) + 1e-8 * np.eye(d)
        self.whitener = np.linalg.inv(np.linalg.cholesky(correlation)).T / scales[:, None]
        self.judges = self.count > 4 * d
        self.precision = self.whitener @ self.whitener.T
        # Each run of bands, and the covariance of its errors when predicted from all the others.
        lengths = (1, _RUN) if d >= _RUN * _LEAST_BANDS / 2 else (1,)
        self.runs = [np.arange(d - length + 1)[:, None] + np.arange(length) for length in lengths]
        blocks = (self.precision[runs[:, :, None], runs[:, None]] for runs in self.runs)
        self.covariances = list(map(np.linalg.inv, blocks))

    def spiked(self, pixels: np.ndarray) -> np.ndarray:
        """Which pixels owe most of their oddness to one band, or to gross errors in a few."""
        d, spiked = len(self.whitener), np.zeros(len(pixels), bool)
        if d < _LEAST_BANDS or not self.judges:
            return spiked
        pulls, levels = self.precision @ pixels.T, np.sqrt(np.mean(pixels**2, axis=1))
        bars = np.maximum((np.einsum("ij,ji->i", pixels, pulls) - d) / 2, _SPIKE**2)
        for runs, covariances in zip(self.runs, self.covariances, strict=True):
            errors = covariances @ (own := pulls[runs])
            odd = np.einsum("rbi,rbi->ri", errors, own) > bars
            if runs.shape[1] > 1 and odd.any():  # a narrow absorption is slighter than this
                odd &= np.abs(errors).max(axis=1) > 0.75 * levels
            spiked |= odd.any(axis=0)
        return spiked

    def odd(self, pixels: np.ndarray) -> np.ndarray:
        """The numbers of the spiked and lone ones among the very pixels that were measured."""
        if not self.judges:
            return np.empty(0, int)
        d = len(self.whitener)
        rough = pixels @ (self.whitener @ np.random.default_rng(0).standard_normal((d, _SKETCH)))
        suspects = np.argsort(-np.einsum("ij,ij->i", rough, rough))[: int(_FEW * len(pixels))]
        lone = np.sum((pixels[suspects] @ self.whitener) ** 2, axis=1) - d > _LONE * (
            self.count - d
        )
        return suspects[lone | self.spiked(pixels[suspects])]


def weed(pixels: np.ndarray, limits: Limits) -> tuple[np.ndarray, Moments, Ordinary]:
    """The mask of sound pixels, and their moments about zero."""
    sound = ~limits.broken(pixels)
    if not sound.any():
        sound[:] = True
    kept = pixels if sound.all() else pixels[sound]
    summary = about_zero(kept)
    ordinary = Ordinary(summary)
    if len(odd := ordinary.odd(kept)):
        sound[np.flatnonzero(sound)[odd]] = False
        scatter = summary.scatter - kept[odd].T @ kept[odd]
        summary = Moments(len(kept) - len(odd), summary.mean, scatter)
        ordinary = Ordinary(summary)
    return sound, summary, ordinary

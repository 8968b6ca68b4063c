"""The pass that looks at every pixel for what the sample missed.

A material on one pixel in 10,000 may not be in the sample at all. Its pixels then lie off the
sample's subspace, or within it but farther out than the sample reaches. Both kinds are sorted into
bins by direction, and each bin keeps its most extreme few, so that no oddity crowds out another.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hullfit.blocks import Block
from hullfit.geometry.sampling import best_of_groups
from hullfit.selfdict.gaps import Filler
from hullfit.unmixing.outliers import Limits, Ordinary
from hullfit.unmixing.space import Space
from hullfit.unmixing.survey import GAPPY, tally, triage, with_nan

_USUAL = 0.995  # the share of the sample that counts as unremarkable
_SLACK = 0.97  # for the rounding of float32
_PER_BLOCK, _PER_BIN = 1024, 16
_PLANES = 6  # that cut the directions off the subspace into 64 bins


class Finds(NamedTuple):
    """Remarkable pixels, and counts of those that were seen on the way."""

    numbers: np.ndarray
    pixels: np.ndarray
    bins: np.ndarray
    scores: np.ndarray
    tally: np.ndarray
    outliers: int


def merge(left: Finds, right: Finds) -> Finds:
    """The best of both."""
    numbers, pixels, bins, scores = map(np.concatenate, zip(left[:4], right[:4], strict=True))
    counts = left.tally + right.tally, left.outliers + right.outliers
    return _best(Finds(numbers, pixels, bins, scores, *counts))


def _best(finds: Finds) -> Finds:
    """The best of each bin. Ties go to the lower number, so the order of merging plays no part."""
    numbers, pixels, bins, scores = finds[:4]
    best = best_of_groups(scores, bins, numbers, _PER_BIN)
    return Finds(numbers[best], pixels[best], bins[best], scores[best], *finds[4:])


class Screen:
    """Call it on a block of a scene whose pixels are numbered from ``start``."""

    def __init__(
        self,
        sample: np.ndarray,
        space: Space,
        limits: Limits,
        ordinary: Ordinary,
        filler: Filler | None,
    ) -> None:
        space = replace(
            space, axes=space.axes[:, : space.rank], spreads=space.spreads[: space.rank]
        )
        self.space, self.limits, self.ordinary = space, limits, ordinary
        self.filler = filler
        planes = np.random.default_rng(0).standard_normal((len(space.weights), _PLANES))
        basis = space.axes / space.weights[:, None]
        self.planes = (planes - basis @ (basis.T @ planes)) * space.weights[:, None]
        self.bars = np.quantile(self._scores(sample[::4])[1], _USUAL, axis=1, keepdims=True)

    def __call__(self, start: int, block: Block, index: np.ndarray) -> Finds:
        kinds = triage(block)
        if self.filler and len(gappy := np.flatnonzero(kinds == GAPPY)):
            block = block.copy()
            block[gappy] = self.filler.fill(with_nan(block[gappy]), index[gappy] + start)
        with np.errstate(all="ignore"):
            rough = self._scores(block)[1] > _SLACK * self.bars
        rows = np.flatnonzero(rough.any(axis=0) & (kinds <= GAPPY))
        broken = self.limits.broken(pixels := block[rows].astype(float))
        rows, pixels = rows[~broken], pixels[~broken]
        inside, both = self._scores(pixels)  # in float64, so that the block's layout plays no part
        off = both[1] > self.bars[1]
        scores = np.where(off, *(both / self.bars)[::-1])
        best = np.argsort(-scores)[: min(np.sum(scores > 1), _PER_BLOCK)]
        spiked = self.ordinary.spiked(pixels[best])
        best = best[~spiked]
        axes = np.hstack([inside[best], -inside[best]]).argmax(axis=1)
        sides = (pixels[best] @ self.planes > 0) @ 2 ** np.arange(_PLANES)
        bins = np.where(off[best], -1 - sides, axes)
        found = index[rows[best]] + start, pixels[best], bins, scores[best]
        return _best(Finds(*found, tally(kinds), int(broken.sum() + spiked.sum())))

    def _scores(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Standardised coordinates, and squared distances within the subspace and from it."""
        space, dtype = self.space, block.dtype
        inside = block @ space.axes.astype(dtype)
        if (space.weights == 1).all():
            squares = np.einsum("ij,ij->i", block, block)
        else:
            squares = np.square(block) @ np.square(space.weights, dtype=dtype)
        off = np.maximum(squares - np.einsum("ij,ij->i", inside, inside), 1e-5 * squares)
        inside /= space.spreads.astype(dtype)
        scale = squares + dtype.type(space.spreads[0] ** 2 / 4)  # as trust does, for the dark
        inside[:, 0] = 0
        return inside, np.stack([np.einsum("ij,ij->i", inside, inside) + 1e-3, off]) / scale

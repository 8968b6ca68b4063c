"""A first look at the scenes: which bands and pixels are usable, and a sample of those."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from hullfit.blocks import Block, StackedRows
from hullfit.extraction.sample import EMPTY, FAULTY, FILL, GAPPY, WHOLE, Sample, draw, tally
from hullfit.geometry.sampling import evenly
from hullfit.io.fill import is_fill
from hullfit.io.wavelengths import unit_of
from hullfit.kernels.continuum import over_continuum
from hullfit.unmixing.faults import blank_fills, find_fills, vapour_bands
from hullfit.unmixing.source import Scene

_NO_PIXEL = "No pixel is left to unmix: each is masked, no-data or fill"
_FEW = 0.05  # of the pixels: if more are saturated, that is the scene's nature and no fault


@dataclass(frozen=True)
class Triage:
    """Gives each pixel's kind. It is empty if less than ``least`` of its bands are finite.

    It is faulty if it is saturated: flat in three bands at the ``ceiling`` or above. It is fill
    if every band holds a customary fill value, or the ``border``'s.
    """

    ceiling: float = np.inf
    least: float = 0.5
    border: float | None = None

    def __call__(self, block: Block) -> np.ndarray:
        kinds = np.where(is_fill(block), FILL, WHOLE)
        if self.border is not None:
            suspects = np.flatnonzero(block[:, 0] == self.border)
            kinds[suspects[(block[suspects] == self.border).all(axis=1)]] = FILL
        with np.errstate(all="ignore"):
            gappy = np.flatnonzero(~np.isfinite(block @ np.ones(block.shape[1], block.dtype)))
        if self.ceiling < np.inf and not block.max(initial=0) < self.ceiling:
            peaks = block.max(axis=1, keepdims=True)
            high = np.setdiff1d(
                np.flatnonzero((peaks[:, 0] >= self.ceiling) & (kinds == WHOLE)), gappy
            )
            kinds[high[(block[high] == peaks[high]).sum(axis=1) > 2]] = FAULTY
        shares = np.isfinite(block[gappy]).mean(axis=1)
        empty = (shares < self.least) | (shares == 0)
        kinds[gappy] = np.where(empty, EMPTY, np.maximum(kinds[gappy], GAPPY))
        return kinds


@dataclass(frozen=True)
class Survey:
    """What the sample shows. Pixels are numbered through all the scenes in turn."""

    rows: StackedRows  # the scenes' pixels, on the usable bands
    bands: np.ndarray
    dropped: dict[str, list[int]]
    triage: Triage
    sample: Sample
    fills: tuple[float, ...] = ()  # the values that mark gaps within a pixel
    positions: np.ndarray | None = None  # of the bands, if the continuum is removed
    raw: Triage = Triage()  # of the pixels before that

    def treat(self, spectra: np.ndarray) -> np.ndarray:
        """Spectra on the usable bands, as the pixels are given."""
        return spectra if self.positions is None else over_continuum(spectra, self.positions)

    def on_all_bands(self, spectra: np.ndarray) -> np.ndarray:
        """Spectra on the usable bands, with NaN in the others."""
        full = np.full(
            (len(spectra), len(self.bands) + sum(map(len, self.dropped.values()))), np.nan
        )
        full[:, self.bands] = spectra
        return full

    def count_pixels(self) -> np.ndarray:
        """How many there are of each kind. It takes a pass, unless the sample saw them all."""
        counts, triage = self.sample.tally, self.triage
        if counts is None:
            counts = self.rows.sum(lambda block, _: tally(triage(block)), "Counting pixels")
        if not counts[:FILL].any():
            raise ValueError(_NO_PIXEL)
        return counts

    def of(self, scenes: list[Scene]) -> "Survey":
        """The same for other pixels on the same bands, with the sample left as it is."""
        rows = _pixels(scenes, self.bands, self.fills)
        if self.positions is not None:
            remove = partial(_without_continuum, replace(self.raw, ceiling=np.inf), self.positions)
            rows = StackedRows([own.apply(remove, len(self.bands)) for own in rows.sources])
        return replace(self, rows=rows, sample=replace(self.sample, tally=None))


def _pixels(scenes: list[Scene], bands: np.ndarray, fills: tuple[float, ...]) -> StackedRows:
    sources = [scene.pixels(bands) for scene in scenes]
    if fills:
        sources = [rows.apply(partial(blank_fills, fills), len(bands)) for rows in sources]
    return StackedRows(sources)


def _without_continuum(triage: Triage, positions: np.ndarray, block: Block, _: Any) -> Block:
    return np.where(triage(block)[:, None] <= GAPPY, over_continuum(block, positions), np.nan)


def with_nan(block: Block) -> Block:
    """A copy in which every gap is NaN, and none is infinite."""
    return np.where(np.isfinite(block), block, np.nan)


def survey(
    scenes: list[Scene], excluded: dict[str, np.ndarray], continuum: bool, judge: bool = True
) -> Survey:
    """Sample the scenes. Leave out the excluded bands and, to ``judge``, those that say nothing."""
    keep, dropped = np.ones(len(scenes[0].good_bands), bool), {}

    def drop(reason: str, bands: Any) -> None:
        if len(bands := np.intersect1d(bands, np.flatnonzero(keep))):
            keep[bands], dropped[reason] = False, bands.tolist()
        if not keep.any():
            raise ValueError(f"No band is left to unmix: each is {' or '.join(dropped)}")

    def look(triage: Triage, fills: tuple[float, ...]) -> Survey:
        bands = np.flatnonzero(keep)
        rows = _pixels(scenes, bands, fills)
        if not len((sample := draw(rows, triage)).numbers):
            raise ValueError(_NO_PIXEL)
        return Survey(rows, bands, dropped, triage, sample, fills)

    for reason, flags in excluded.items():
        drop(reason, np.flatnonzero(flags))
    seen = look(Triage(least=0), ())
    if fills := find_fills(seen.sample.values):
        seen = look(Triage(least=0), fills)
    pixels = seen.sample.values
    if not (finite := np.isfinite(pixels)).all():
        missing = 1 - finite.mean(axis=0)
        drop(
            "no data", seen.bands[missing > (min(np.median(missing) + 0.4, 0.5) if judge else 0.99)]
        )
        pixels = with_nan(pixels)
    if (grid := scenes[0].wavelengths) is not None and unit_of(grid) == "nm" and judge:
        drop("water vapour", seen.bands[vapour_bands(pixels, np.asarray(grid)[seen.bands])])
    peaks = np.fmax.reduce(pixels)
    if judge and not (constant := np.fmin.reduce(pixels) == peaks)[keep[seen.bands]].all():
        drop("constant", seen.bands[constant])
    top = peaks[keep[seen.bands]].max()
    some = np.searchsorted(seen.sample.numbers, seen.sample.repeats[1])
    some = np.append(np.arange(len(pixels)), some)  # with each as often as it was drawn
    flat = pixels[some[evenly(len(some), 512)]] == top
    border = top if top == 255 or (flat.all(axis=1).mean() > _FEW and flat.shape[1] > 3) else None
    saturated = np.mean((flat.sum(axis=1) > 2) & ~(flat.all(axis=1) & (border is not None)))
    triage = Triage(top if saturated < _FEW else np.inf, border=border)
    if keep[seen.bands].all() and (triage(pixels) <= GAPPY).all():
        seen = replace(seen, triage=triage)
    else:
        seen = look(triage, fills)
    if not continuum:
        return seen
    seen = replace(seen, positions=seen.bands if grid is None else grid[seen.bands], raw=triage)
    seen = replace(seen.of(scenes), triage=Triage())
    return replace(seen, sample=draw(seen.rows, seen.triage))

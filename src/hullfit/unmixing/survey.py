"""A first look at the scenes: a bounded sample, and which bands and pixels are usable."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hullfit.blocks import Block, Rows
from hullfit.geometry.sampling import scramble
from hullfit.io.fill import is_fill
from hullfit.unmixing.source import Scene

SAMPLE = 2**14
_STRIPS, _STRIP = 32, 2**14  # a large scene is sampled in strips, so that little of it is read
WHOLE, GAPPY, FILL, EMPTY = KINDS = range(4)  # of pixel; the first two are used


@dataclass(frozen=True)
class Survey:
    """What the sample shows. Pixels are numbered through all the scenes in turn."""

    sources: list[Rows]  # each scene's pixels, on the usable bands
    starts: np.ndarray  # the number of each scene's first pixel, and one past the last
    bands: np.ndarray
    dropped: dict[str, list[int]]
    pixels: np.ndarray  # the usable ones of the sample, with NaN at their gaps
    numbers: np.ndarray
    gappy: bool
    tally: np.ndarray | None  # of each kind of pixel, if the sample is the whole


def triage(block: Block) -> np.ndarray:
    """Each pixel's kind. It is empty if most of its bands are NaN or infinite."""
    kinds = np.where(is_fill(block), FILL, WHOLE)
    with np.errstate(all="ignore"):
        gappy = np.flatnonzero(~np.isfinite(block @ np.ones(block.shape[1], block.dtype)))
    empty = np.isfinite(block[gappy]).mean(axis=1) < 0.5
    kinds[gappy] = np.where(empty, EMPTY, np.maximum(kinds[gappy], GAPPY))
    return kinds


def tally(kinds: np.ndarray) -> np.ndarray:
    """How many pixels there are of each kind."""
    return np.bincount(kinds, minlength=len(KINDS))


def with_nan(block: Block) -> Block:
    """A copy in which every gap is NaN, and none is infinite."""
    return np.where(np.isfinite(block), block, np.nan)


def survey(scenes: list[Scene], excluded: dict[str, np.ndarray]) -> Survey:
    """Sample the scenes, and leave out the excluded bands and those that say nothing."""
    keep, dropped = np.ones(len(scenes[0].good_bands), bool), {}

    def drop(reason: str, bands: Any) -> None:
        if len(bands := np.intersect1d(bands, np.flatnonzero(keep))):
            keep[bands], dropped[reason] = False, bands.tolist()
        if not keep.any():
            raise ValueError(f"No band is left to unmix: each is {' or '.join(dropped)}")

    for reason, flags in excluded.items():
        drop(reason, np.flatnonzero(flags))
    bands, starts = np.flatnonzero(keep), np.cumsum([0, *(scene.size for scene in scenes)])
    shares = [-(-SAMPLE * scene.size // starts[-1]) for scene in scenes]
    parts = [_sample(scene.pixels(bands), n) for scene, n in zip(scenes, shares, strict=True)]
    numbers = np.concatenate([part[0] + start for part, start in zip(parts, starts, strict=False)])
    pixels = parts[0][1] if len(parts) == 1 else np.vstack([part[1] for part in parts])

    live = pixels if (alive := _is_live(pixels)).all() else pixels[alive]
    if not len(live):
        raise ValueError("No pixel is left to unmix: each is masked, no-data or fill")
    if not (finite := np.isfinite(live)).all():
        drop("no data", bands[finite.mean(axis=0) < 0.5])
    constant = np.fmin.reduce(live) == np.fmax.reduce(live)
    if not constant[keep[bands]].all():
        drop("constant", bands[constant])
    if not keep[bands].all():
        pixels, bands = pixels.compress(keep[bands], axis=1), np.flatnonzero(keep)
    kinds = triage(pixels)
    counts = tally(kinds) if len(pixels) == starts[-1] else None
    if (kinds != WHOLE).any():
        pixels, numbers = with_nan(pixels[kinds <= GAPPY]), numbers[kinds <= GAPPY]
    if not len(pixels):
        raise ValueError("No pixel is left to unmix: each lacks most of its bands")
    sources = [scene.pixels(bands) for scene in scenes]
    return Survey(sources, starts, bands, dropped, pixels, numbers, GAPPY in kinds, counts)


def _is_live(block: Block) -> np.ndarray:
    live = ~is_fill(block)
    doubtful = np.flatnonzero(~np.isfinite(block[:, 0]))
    live[doubtful] &= np.isfinite(block[doubtful]).any(axis=1)
    return live


def _sample(rows: Rows, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The numbers and values of about ``size`` pixels, the same however the rows are split."""
    n = rows.shape[0]
    if n <= size:
        return np.arange(n), rows.take(np.arange(n))
    span = min(n, _STRIPS * _STRIP)
    edges = np.arange(size + 1) * span // size
    numbers = np.random.default_rng(0).integers(edges[:-1], edges[1:])
    numbers += (n - span) * (2 * (numbers // _STRIP) + 1) // (2 * _STRIPS)
    pixels = rows.take(numbers)
    if _is_live(pixels).mean() > 0.25:
        return numbers, pixels

    def both(left: Any, right: Any) -> tuple[np.ndarray, np.ndarray]:
        return _draw(size, *map(np.concatenate, zip(left, right, strict=True)))

    return rows.reduce(partial(_draw_live, size), both, "Looking for pixels with data")


def _draw_live(size: int, block: Block, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    live = _is_live(block)
    return _draw(size, index[live], block[live].astype(float))


def _draw(size: int, numbers: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those that come first in a fixed, shuffled order."""
    first = np.argsort(scramble(numbers))[:size]
    return numbers[first], pixels[first]

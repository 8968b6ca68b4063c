"""The pixels from which endmembers are found: the sample, and what the screen adds to it."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from hullfit.blocks import ArrayRows
from hullfit.selfdict.gaps import Filler
from hullfit.unmixing.outliers import Limits, weed
from hullfit.unmixing.screening import Screen, merge
from hullfit.unmixing.space import Space, fit_space
from hullfit.unmixing.survey import Survey


@dataclass(frozen=True)
class Gathered:
    """Sound pixels with their numbers and space, and counts of all the pixels that were seen."""

    pixels: np.ndarray
    numbers: np.ndarray
    masses: np.ndarray
    space: Space
    tally: np.ndarray
    outliers: int
    screened: int


def gather(seen: Survey, width: int) -> Gathered:
    """Weed the sample and, unless it is the whole, add the remarkable pixels of one full pass."""
    pixels, numbers, filler = seen.pixels, seen.numbers, None
    if seen.gappy:
        filler = Filler(ArrayRows(pixels), width)
        pixels = filler.fill(pixels, numbers)
    limits = Limits.of(pixels)
    sound, summary, ordinary = weed(pixels, limits)
    if outliers := int((~sound).sum()):
        pixels, numbers = pixels[sound], numbers[sound]
    space = fit_space(summary, width)
    if seen.tally is not None:
        return Gathered(pixels, numbers, np.ones(len(pixels)), space, seen.tally, outliers, 0)

    screen = Screen(pixels, space, limits, ordinary, filler)
    scenes = zip(seen.sources, seen.starts, strict=False)
    label = "Screening every pixel"
    finds = reduce(merge, (rows.reduce(partial(screen, at), merge, label) for rows, at in scenes))
    new = ~np.isin(finds.numbers, seen.numbers)
    pixels, numbers = np.vstack([pixels, finds.pixels[new]]), np.append(numbers, finds.numbers[new])
    sound, summary, _ = weed(pixels, limits)
    outliers = max(outliers, finds.outliers) + int((~sound).sum())
    space = fit_space(summary, width)
    pixels, numbers = pixels[sound], numbers[sound]
    # A sampled pixel stands for many, and a screened one only for itself.
    masses = np.where(np.isin(numbers, seen.numbers), 1, len(seen.numbers) / seen.starts[-1])
    return Gathered(pixels, numbers, masses, space, finds.tally, outliers, int(new.sum()))

"""Find the endmembers of a surveyed scene."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hullfit.blocks import ArrayRows
from hullfit.geometry.pursuit import pursue
from hullfit.unmixing.result import Count
from hullfit.unmixing.survey import Survey, tally


@dataclass(frozen=True)
class Extraction:
    """Endmembers on the usable bands, with the numbers of the pixels behind each."""

    spectra: np.ndarray
    numbers: list[np.ndarray]
    count: Count
    tally: np.ndarray
    decisions: dict[str, Any]


def extract(seen: Survey, k: int | None, pure_pixels: bool) -> Extraction:
    """Pick extreme pixels greedily, as many as come before the largest fall in distance."""
    picks = pursue(ArrayRows(seen.pixels), max(k or 0, 15) + 1, convex=True)
    misfits = np.degrees(picks.distances[1:] / picks.distances[0])
    order = np.argsort(misfits[1:] / misfits[:-1]) + 2
    counts, reason = np.arange(len(misfits)) + 1, "The misfit falls most at this count."
    count = Count(counts, misfits, 0.0, int(order[0]), order[1:3].tolist(), reason)
    chosen = picks.indices[: k or count.best]
    counted = sum(rows.sum(tally) for rows in seen.sources)
    return Extraction(seen.pixels[chosen], list(seen.numbers[chosen, None]), count, counted, {})

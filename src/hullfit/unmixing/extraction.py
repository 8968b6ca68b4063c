"""Find the endmembers of a surveyed scene: gather, condense, count, pick and refine."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hullfit.blocks.progress import announce
from hullfit.unmixing import counting, enclosing, picking, refining
from hullfit.unmixing.cloud import Cloud, Condensed, condense, lifted, nearest_mixtures, unit
from hullfit.unmixing.gathering import Gathered, gather
from hullfit.unmixing.linear import FITS, Linear, recognise
from hullfit.unmixing.result import Count
from hullfit.unmixing.survey import Survey

MAX_ENDMEMBERS, MAX_BANDS = 100, 5000
_AXES, _GROUPS = 32, 128  # or more, for more endmembers
_STEPS = 16, 32  # of the path that gives the count: the longer one only if it is needed


@dataclass(frozen=True)
class Extraction:
    """Endmembers on the usable bands, with the numbers of the pixels behind each."""

    spectra: np.ndarray
    numbers: list[np.ndarray]
    count: Count
    tally: np.ndarray
    shaded: bool | None  # None if the endmembers must tell
    decisions: dict[str, Any]


def extract(seen: Survey, k: int | None, pure_pixels: bool) -> Extraction:
    """Find k endmembers, or as many as there are."""
    if (bands := len(seen.bands)) > MAX_BANDS:
        raise ValueError(f"{bands:,} bands is above the limit of {MAX_BANDS:,}. Do they come last?")
    if k and k > MAX_ENDMEMBERS:
        raise ValueError(f"{k:,} endmembers is above the limit of {MAX_ENDMEMBERS}")
    found = gather(seen, max(_AXES, (k or 0) + 2))
    announce("Finding endmembers")
    space, (condensed, linear) = found.space, _condense(found, k or 0)
    pixels, groups = condensed.pixels, condensed.groups
    count, greedy = _count(condensed, linear, k or 0, space.noise)
    k = k or count.best
    exact = linear if linear and k == linear.k else None

    if exact:  # every corner is a material, however few its pixels
        picks, radius = picking.pick(replace(groups, masses=groups.masses**0), exact.picks)
    else:
        picks, radius = picking.pick(groups, greedy[:k])
    members = picked = condensed.members(picks)
    if linear and k >= linear.k:
        members = refining.within_noise(pixels, members, space.noise)
    else:
        members = refining.within_variation(pixels, members)
    members = _distinct(members, picked, pixels, pure_pixels)

    spectra = np.array([found.pixels[own].mean(axis=0) for own in members])
    corners, beyond = pixels.means(members), None
    if exact and not pure_pixels:
        spectra = space.denoise(spectra, np.array([len(own) for own in members]))
        if enclosing.excess(pixels, corners, space.noise) > FITS:
            beyond = enclosing.enclose(pixels, corners, space.noise)
        if beyond is not None:
            spectra = enclosing.spectra_at(beyond, pixels, found.pixels)

    order = np.argsort(-groups.masses @ nearest_mixtures(groups.directions, corners)[0])
    decisions = {
        "outliers": found.outliers,
        "screened_in": found.screened,
        "signal_rank": space.rank,
        "noise": float(np.median(space.band_noise)),
        "noisy_bands": seen.bands[space.weights < 1].tolist(),
        "groups": len(groups.masses),
        "radius_degrees": float(np.degrees(radius)),
        "exactly_linear": exact is not None,
        "extrapolated": beyond is not None,
    }
    shaded = not exact.flat if exact else None
    numbers = [found.numbers[members[j]] for j in order]
    return Extraction(spectra[order], numbers, count, found.tally, shaded, decisions)


def _condense(found: Gathered, k: int) -> tuple[Condensed, Linear | None]:
    """The pixels in the geometry that suits them, and their exact model if they have one."""
    coordinates, size = found.pixels @ found.space.axes, max(_GROUPS, 6 * k)
    linear = recognise(coordinates, found.space, size)
    if linear and k <= linear.k:
        return linear.condensed, linear
    conic = found.pixels.shape[1] >= max(k, 3) and _is_conic(coordinates)
    condensed = condense(coordinates if conic else lifted(coordinates), size, found.masses)
    if (most := len(condensed.groups.masses)) < k:
        raise ValueError(f"The scene has only {most} distinct spectra, too few for {k} endmembers")
    return condensed, linear


def _count(
    condensed: Condensed, linear: Linear | None, k: int, noise: float
) -> tuple[Count, list[int]]:
    """The count, and the greedy picks behind it, of which there are at least k."""
    noise = float(np.degrees(noise / np.median(condensed.pixels.lengths)))
    known = (linear.k, linear.reason) if linear else None
    for steps in [linear.k + 4] if linear else _STEPS:
        greedy, path = picking.greedy_path(condensed.groups, max(steps, k))
        count = counting.count(condensed.groups, path, noise, known)
        if count.best + counting.AHEAD <= len(path):
            break
    return count, greedy


def _is_conic(coordinates: np.ndarray) -> bool:
    """Whether directions from zero tell pixels apart, as they do not for centred or offset data."""
    cosines = unit(coordinates)[:, 0]
    return bool(np.mean(cosines <= 0) < 0.05 and cosines.min() < np.cos(np.radians(0.2)))


def _distinct(
    members: refining.Members, groups: refining.Members, pixels: Cloud, single: bool
) -> refining.Members:
    """Where endmembers have run together, the later ones go back to their own groups."""
    result: refining.Members = []
    for own, group in zip(members, groups, strict=True):
        if result and np.isin(own, np.concatenate(result)).mean() > 0.8:
            own = group
        if single:
            own = own[[np.argmax(pixels.directions[own] @ pixels.means([own])[0])]]
        result.append(own)
    return result

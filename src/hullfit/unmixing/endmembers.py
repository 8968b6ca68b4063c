"""A scene's endmembers: the extraction, configured for spectra and told in their terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hullfit.extraction.cloud import norms
from hullfit.extraction.config import Config
from hullfit.extraction.pipeline import Extraction, extract
from hullfit.extraction.sample import FAULTY
from hullfit.geometry.sampling import evenly
from hullfit.unmixing.classes import Classes, numbered
from hullfit.unmixing.learning import shaded_mixtures
from hullfit.unmixing.result import Count
from hullfit.unmixing.survey import Survey

MAX_ENDMEMBERS = 100
_MOST = 32  # endmembers that are found unasked
_DEEP, _ALIKE = 0.2, 0.05  # of the others' brightness, and of its own: a shadow is within both

_REASONS = {
    "noise": "Mixtures of {} distinct spectra, and no fewer, leave nothing but noise.",
    "variation": "Each of {} endmembers stands clear of the others' mixtures and their variation, "
    "and any further one looks like a variant of these.",
}


@dataclass(frozen=True)
class Endmembers:
    """Endmembers on a survey's usable bands, with the numbers of the pixels behind each."""

    seen: Survey
    classes: Classes
    names: list[str]
    numbers: list[np.ndarray]
    count: Count | None
    tally: np.ndarray
    shaded: bool | None  # None if the endmembers must tell
    decisions: dict[str, Any]


def find_endmembers(seen: Survey, k: int | None, pure_pixels: bool) -> Endmembers:
    """Find k endmembers, or as many as there are, the commonest first."""
    if k and k > MAX_ENDMEMBERS:
        raise ValueError(f"{k:,} endmembers is above the limit of {MAX_ENDMEMBERS}")
    config = Config(
        scene=True,
        extrapolate=not pure_pixels,
        triage=seen.triage,
        company=3,
        max_rank=max(_MOST, (k or 0) + 2),
        max_components=_MOST,
        method="convex",
    )
    result = extract(seen.rows, seen.sample, k, config)
    data, found, numbers = result.data, result.found, result.numbers
    if len(numbers) < (k or 0):
        raise ValueError(
            f"The scene has only {len(numbers)} distinct spectra above its noise, "
            f"too few for {k} endmembers"
        )
    spectra = result.components()
    if pure_pixels:
        spectra = data.sample.values[[own[0] for own in found.members]]
        numbers = [own[:1] for own in numbers]
    some = found.cloud.only(evenly(len(found.cloud.points), 2048))
    order = np.argsort(-some.masses @ some.fit(found.corners)[0] * norms(found.corners))
    signal, exact = data.signal, found.model == "noise" and len(numbers) == found.best
    decisions = {
        "method": found.method,
        "outliers": len(data.outliers) + int(data.tally[FAULTY]),
        "screened_in": int(np.sum(data.sample.masses < 1)),
        "signal_rank": signal.rank,
        "noise": float(np.median(signal.noise / signal.factors)),
        "noisy_bands": seen.bands[signal.weights < 1].tolist(),
        "radius_degrees": float(_degrees(result, found.radius)),
        "exactly_linear": exact,
        "extrapolated": found.method == "minimum volume",
    }
    if selection := found.selection:
        scores = np.sort(selection.scores[selection.scores > 0])[::-1].tolist()
        decisions |= {"scores": scores, "lower_bound": selection.lower_bound, "p": selection.p}
    shaded = found.cloud.conic if exact else None
    classes, numbers = Classes(spectra[order], np.eye(len(order))), [numbers[j] for j in order]
    return Endmembers(
        seen,
        classes,
        _names(classes.spectra),
        numbers,
        _evidence(result),
        data.tally,
        shaded,
        decisions,
    )


def _names(spectra: np.ndarray) -> list[str]:
    """Numbers, or "Shadow" for an endmember that is only a far darker mixture of the others."""
    result, lengths = numbered(len(spectra)), norms(spectra)
    j = int(lengths.argmin())
    if len(spectra) > 1 and lengths[j] < _DEEP * np.median(np.delete(lengths, j)):
        off = shaded_mixtures(np.delete(spectra, j, axis=0)).project(spectra[[j]])[1][0] ** 0.5
        if off <= _ALIKE * lengths[j]:
            result[j] = "Shadow"
    return result


def _degrees(result: Extraction, distances: Any) -> Any:
    """Distances in the cloud, as angles at a typical pixel."""
    cloud, total = result.found.cloud, result.data.axes.subspace.total
    return np.degrees(distances / (np.median(norms(cloud.points)) if cloud.conic else total**0.5))


def _evidence(result: Extraction) -> Count:
    found = result.found
    # The fourth power lets a material on a few pixels show beside the variation of a common one.
    misfits = (_degrees(result, found.path) ** 4 @ found.masses / found.masses.sum()) ** 0.25
    misfits, counts = np.maximum(misfits, 1e-3), np.arange(len(misfits)) + 1
    # A rival is likely if the misfit drops to it and not after it, and if it is near.
    drops = np.append(misfits[:-1] / misfits[1:], 1)
    merits = np.append(1, drops[:-1]) / drops / 1.3 ** np.abs(counts - found.best)
    rivals = [int(count) for count in counts[np.argsort(-merits)] if count != found.best][:2]
    noise = float(_degrees(result, np.median(found.cloud.noises)))
    reason = _REASONS[found.model].format(found.best)
    return Count(counts, misfits, noise, found.best, rivals, reason)

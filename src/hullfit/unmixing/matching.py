"""Name endmembers from a spectral library, or say why not."""

from dataclasses import dataclass

import numpy as np

from hullfit.geometry import metrics
from hullfit.io.library import Library
from hullfit.unmixing.resampling import resample

__all__ = ["Candidate", "Match", "match", "resample"]

MAX_ANGLE = float(np.degrees(0.1))  # the customary limit of spectral angle mapping
_LEAST_SHARE, _LEAST_BANDS = 0.2, 3  # over a short stretch, any two spectra look alike
_BRIGHTER = 3.0  # shade can darken a material without limit, but nothing brightens it this much
_CLOSE = 1.0  # degrees: two measurements of one material seldom agree better
_CANDIDATES = 4


@dataclass(frozen=True, eq=False)
class Candidate:
    """A library spectrum beside an endmember.

    Attributes
    ----------
    name : str
    index : int
        Its row in the library.
    angle : float
        The spectral angle in degrees, on the bands that both have.
    bands : int
        How many bands that is.
    overlap : float
        Their share of the endmember's bands.
    span : (float, float) or None
        Their lowest and highest wavelength in nanometres.
    spectrum : array of shape (bands of the scene,)
        The spectrum on the scene's bands, scaled to the endmember's brightness for plotting.
    """

    name: str
    index: int
    angle: float
    bands: int
    overlap: float
    span: tuple[float, float] | None
    spectrum: np.ndarray


@dataclass(frozen=True, eq=False)
class Match:
    """What a library says of one endmember.

    Attributes
    ----------
    name : str or None
        The name of ``candidates[0]``, or None for no match.
    remark : str
        Why there is no match, or what makes the match doubtful. Otherwise empty.
    candidates : list of Candidate
        The nearest spectrum and up to three runners-up of other names, with or without a match.
    """

    name: str | None
    remark: str
    candidates: list[Candidate]

    def __str__(self) -> str:
        if self.name is None:
            return f"no match: {self.remark}"
        best = self.candidates[0]
        found = f"{self.name} ({best.angle:.1f}° on {best.bands} bands)"
        return f"{found}: {self.remark}" if self.remark else found


def match(
    endmembers: np.ndarray,
    wavelengths: np.ndarray | None,
    library: Library,
    *,
    max_angle: float = MAX_ANGLE,
    widths: np.ndarray | None = None,
) -> list[Match]:
    """Name each endmember after the library spectrum at the least angle from it.

    There is no match if that angle is above ``max_angle``, if the two share under a fifth of the
    endmember's bands, if the endmember is over three times as bright as the other matches predict
    (a white panel has the shape of bitumen), or if that spectrum fits another endmember better.

    Parameters
    ----------
    endmembers : array of shape (k, bands)
        In any units, with NaN in bad bands.
    wavelengths : array of shape (bands,), or None
        Their band centres in nanometres.
    library : Library
        On any bands: see `resample`.
    max_angle : float, default 5.73
        In degrees.
    widths : array of shape (bands,), optional
        The bands' full widths at half maximum, in nanometres.

    Returns
    -------
    list of Match
        One for each endmember.
    """
    endmembers = np.atleast_2d(np.asarray(endmembers, float))
    if wavelengths is not None and len(wavelengths) != endmembers.shape[1]:
        raise ValueError(
            f"There are {len(wavelengths)} wavelengths, but endmembers has {endmembers.shape[1]} "
            "columns; it holds one spectrum a row"
        )
    good = np.isfinite(endmembers).any(axis=0)
    library = resample(library, wavelengths, widths=widths, good_bands=good)
    angles, gains, shared = _compare(endmembers, library.spectra)
    own = np.isfinite(endmembers).sum(axis=1, keepdims=True)
    enough = shared >= np.maximum(_LEAST_SHARE * own, _LEAST_BANDS)
    near = enough & (angles <= max_angle)
    brightness = gains / _usual_gain(angles, gains, near)
    fits = near & ~(brightness > _BRIGHTER)
    ranks = np.lexsort((angles, ~enough, ~fits))
    firsts = ranks[:, 0]

    def candidates(i: int) -> list[Candidate]:
        found: dict[str, Candidate] = {}
        for j in ranks[i][np.isfinite(angles[i, ranks[i]])].tolist():
            if (name := library.names[j]) not in found:
                both = np.isfinite(endmembers[i] + library.spectra[j])
                grid = None if library.wavelengths is None else library.wavelengths[both]
                span = None if grid is None else (float(grid.min()), float(grid.max()))
                extent = int(shared[i, j]), float(shared[i, j] / own[i, 0]), span
                spectrum = gains[i, j] * library.spectra[j]
                found[name] = Candidate(name, j, float(angles[i, j]), *extent, spectrum)
            if len(found) == _CANDIDATES:
                break
        return list(found.values())

    def judge(i: int, found: list[Candidate]) -> tuple[str | None, str]:
        if not found:
            return None, "it is zero or missing wherever the library has values"
        best, j = found[0], found[0].index
        if not enough[i, j]:
            return None, f"the library covers only {best.bands} of its {own[i, 0]} bands"
        if not near[i, j]:
            return None, f"the nearest, {best.name}, is {best.angle:.1f}° away"
        if not fits[i, j]:
            return None, f"shaped like {best.name}, but {brightness[i, j]:.1f} times as bright"
        if np.where((firsts == j) & fits[:, j], angles[:, j], np.inf).argmin() != i:
            return None, f"like {best.name} ({best.angle:.1f}°), which fits another one better"
        close = np.flatnonzero(fits[i] & (angles[i] <= best.angle + _CLOSE))
        if not (rivals := len({library.names[j] for j in close}) - 1):
            return best.name, ""
        others = f"and {rivals - 1} more fit" if rivals > 1 else "fits"
        return best.name, f"{found[1].name} ({found[1].angle:.1f}°) {others} about as well"

    lists = [candidates(i) for i in range(len(endmembers))]
    return [Match(*judge(i, found), found) for i, found in enumerate(lists)]


def _compare(A: np.ndarray, B: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of rows' angle, ratio of norms and number of entries, on those that both have."""
    in_A, in_B = np.isfinite(A).astype(float), np.isfinite(B).astype(float)
    power_A, power_B = np.nan_to_num(A) ** 2 @ in_B.T, in_A @ np.nan_to_num(B).T ** 2
    comparable = (power_A > 0) & (power_B > 0)
    gains = np.sqrt(power_A / np.where(comparable, power_B, np.nan))
    return np.where(comparable, metrics.angles(A, B), np.nan), gains, in_A @ in_B.T


def _usual_gain(angles: np.ndarray, gains: np.ndarray, near: np.ndarray) -> float:
    """The scene's units over the library's, if most of three or more matches agree on it."""
    rows = np.flatnonzero(near.any(axis=1))
    ratios = gains[rows, np.where(near, angles, np.inf)[rows].argmin(axis=1)]
    usual = float(np.median(ratios)) if len(ratios) else np.nan
    agreeing = np.count_nonzero(np.abs(np.log2(ratios / usual)) < 1)
    return usual if agreeing >= max(3, len(ratios) / 2) else np.nan

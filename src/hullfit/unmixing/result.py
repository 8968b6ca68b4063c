"""What ``unmix`` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hullfit.blocks import Rows
from hullfit.unmixing.notes import describe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hullfit.unmixing.source import Scene


@dataclass(frozen=True)
class Count:
    """The evidence for the number of endmembers.

    Attributes
    ----------
    counts : int array
        The numbers of endmembers that were tried: 1, 2, 3 and so on.
    misfits : float array
        For each, how far in degrees groups of pixels lie from their mixtures: a mean that leans
        towards the worst, the fourth root of the mean fourth power.
    noise : float
        The angle in degrees by which noise moves a typical pixel along any one direction.
    best : int
        The count that the evidence favours, whether or not another was asked for.
    runners_up : list of int
        The next most likely counts, the likelier first.
    reason : str
        Why ``best`` won, as a sentence.
    """

    counts: np.ndarray
    misfits: np.ndarray
    noise: float
    best: int
    runners_up: list[int]
    reason: str


@dataclass(repr=False)
class Unmixing:
    """A scene's materials and their maps: pixel ≈ brightness × abundances @ endmembers.

    For a list of scenes, each map is a list with one item a scene. Maps of a Dask array are lazy,
    and those of an xarray keep its coordinates.

    Attributes
    ----------
    endmembers : array of shape (k, bands)
        In the scene's scaled units, and NaN in the bands that were left out.
    abundances : array of the scene's shape, with k last
        Fractions that add up to 1, and NaN at no-data pixels.
    residual : array of the scene's shape, without the bands
        Each pixel's root-mean-square error, in the scene's units.
    brightness : array like ``residual``, or None
        Each pixel's illumination relative to the endmembers', where that is modelled.
    names : list of str
        A distinct name for each endmember: the given one, its library match's or "Endmember 1".
    wavelengths : array of shape (bands,), or None
        In nanometres.
    pixels : list of int arrays
        For each endmember, the coordinates of the pixels behind it, one a row, the purest first:
        (row, column) in an image, counted from the window's corner. For a list of scenes, the
        scene's number comes first. Given endmembers have none.
    count : Count or None
        The evidence for the number of endmembers, unless they were given.
    matches : list or None
        Each endmember's comparison with ``library``.
    dropped_bands : dict
        The numbers, from 0, of the bands that were left out, under each reason.
    pixel_counts : dict
        How many pixels were "used", "masked", "no data" or undeclared "fill".
    decisions : dict
        Every automatic decision, as plain values that JSON can hold.
    notes : list of str
        What was masked, scaled or dropped, as sentences for a report.
    scenes : list
        What was unmixed: each has ``shape`` (without the bands) and ``cube`` (windowed, or None).
    maps : list of Rows
        For each scene, the maps as a lazy matrix with a row for each pixel, in row-major
        order. Its k + 2 columns are the abundances, the residual and the brightness (1 where it
        is not modelled). Stream its blocks to write maps that do not fit in memory.
    shaded : bool
        Whether brightness is modelled.
    """

    endmembers: np.ndarray
    names: list[str]
    wavelengths: np.ndarray | None
    pixels: list[np.ndarray]
    count: Count | None
    matches: list[Any] | None
    dropped_bands: dict[str, list[int]]
    pixel_counts: dict[str, int]
    decisions: dict[str, Any]
    scenes: "list[Scene]"
    maps: list[Rows]
    shaded: bool
    several: bool = False

    @property
    def n_endmembers(self) -> int:
        return len(self.endmembers)

    @property
    def abundances(self) -> Any:
        return self._map(slice(-2), "abundances")

    @property
    def residual(self) -> Any:
        return self._map(-2, "residual")

    @property
    def brightness(self) -> Any:
        return self._map(-1, "brightness") if self.shaded else None

    @property
    def notes(self) -> list[str]:
        return describe(self)

    @cached_property
    def _layers(self) -> list[Any]:
        return [rows.collect("Mapping abundances") for rows in self.maps]

    def compute(self) -> "Unmixing":
        """Make the maps now, and keep them."""
        _ = self._layers
        return self

    def plot(self, what: str = "abundances", *, scene: int = 0) -> "Figure":
        """Draw the "abundances", "residual", "spectra" or "count" as a Matplotlib figure.

        ``scene`` chooses among several. ``hullfit.report.scene.figures`` draws all that the report
        shows, without holding the maps in memory.
        """
        from hullfit.plots import scene as plots

        if what == "spectra":
            return plots.plot_spectra(self.endmembers, self.names, wavelengths=self.wavelengths)
        if what == "count" and (count := self.count):
            others = sorted({count.best, *count.runners_up} - {self.n_endmembers})
            evidence: dict[str, Any] = {"noise": count.noise, "used": self.n_endmembers}
            return plots.plot_count(count.counts, count.misfits, others=others, **evidence)
        if what not in ("abundances", "residual"):
            known = '"abundances", "residual", "spectra" and, if endmembers were found, "count"'
            raise ValueError(f"Cannot plot {what!r}: the plots are {known}")
        if len(shape := self.scenes[scene].shape) != 2:
            raise ValueError(f"Only images can be drawn as maps, not pixels of shape {shape}")
        layers = np.asarray(self._layers[scene]).reshape(*shape, -1)
        if what == "abundances":
            return plots.plot_abundances(layers[..., :-2], self.names)
        return plots.plot_residual(layers[..., -2], layers[..., -1] if self.shaded else None)

    def _map(self, columns: int | slice, name: str) -> Any:
        pairs = zip(self.scenes, self._layers, strict=True)
        maps = [scene.arrange(layers[:, columns], name, self.names) for scene, layers in pairs]
        return maps if self.several else maps[0]

    def __repr__(self) -> str:
        shapes = ", ".join(" × ".join(map(str, scene.shape)) for scene in self.scenes)
        return f"<Unmixing of {shapes} pixels into {', '.join(self.names)}>"

"""What ``unmix`` returns."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hullfit.blocks import Block, Rows
from hullfit.unmixing.source import Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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


def columns(k: int) -> dict[str, slice]:
    """Where each map lies among the columns of `Unmixing.layers`."""
    edges = np.cumsum([0, k, 1, k, 1, 1]).tolist()
    names = "uncertainty", "misfit", "abundances", "residual", "brightness"
    return dict(zip(names, map(slice, edges, edges[1:]), strict=False))


def _last(width: int, block: Block, index: np.ndarray) -> Block:
    return block[:, -width:]


@dataclass(repr=False)
class Unmixing:
    """A scene's materials and their maps: pixel ≈ brightness × abundances @ endmembers.

    For a list of scenes, each map is a list with one item a scene. Maps of a Dask array are lazy,
    and those of an xarray keep its coordinates.

    Attributes
    ----------
    endmembers : array of shape (k, bands)
        In the scene's scaled units, and NaN in the bands that were left out. For a class, the mean
        of its spectra.
    abundances : array of the scene's shape, with k last
        Fractions that add up to 1, and NaN at no-data pixels.
    uncertainty : array like ``abundances``
        Each one's standard deviation, at most 0.5.
    residual : array of the scene's shape, without the bands
        Each pixel's root-mean-square error, in the scene's units.
    misfit : array like ``residual``
        The share of each pixel that the model does not explain: its error, beyond noise and the
        variation within classes, over its own size. Above 0.1 it holds something else.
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
    layers : list of Rows
        The same, after k columns of uncertainty and one of misfit.
    shaded : bool
        Whether brightness is modelled.
    class_spectra : list of arrays, or None
        Each class's spectra, on the scene's bands and in its units, if any has several.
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
    scenes: list[Scene]
    notes: list[str]
    layers: list[Rows]
    shaded: bool
    class_spectra: list[np.ndarray] | None = None
    several: bool = False
    _learnt: Any = None  # what `unmixing.saved` stores

    @property
    def n_endmembers(self) -> int:
        return len(self.endmembers)

    @property
    def abundances(self) -> Any:
        return self._map(columns(self.n_endmembers)["abundances"], "abundances")

    @property
    def uncertainty(self) -> Any:
        return self._map(columns(self.n_endmembers)["uncertainty"], "uncertainty")

    @property
    def misfit(self) -> Any:
        return self._map(self.n_endmembers, "misfit")

    @property
    def residual(self) -> Any:
        return self._map(-2, "residual")

    @property
    def brightness(self) -> Any:
        return self._map(-1, "brightness") if self.shaded else None

    @property
    def maps(self) -> list[Rows]:
        width = self.n_endmembers + 2
        return [rows.apply(partial(_last, width), width) for rows in self.layers]

    @cached_property
    def _layers(self) -> list[Any]:
        return [rows.collect("Mapping abundances") for rows in self.layers]

    def compute(self) -> "Unmixing":
        """Make the maps now, and keep them.

        Returns
        -------
        self : Unmixing
        """
        _ = self._layers
        return self

    def plot(self, what: str = "abundances", *, scene: int = 0) -> "Figure":
        """Draw the maps, the spectra or the evidence for the count.

        Parameters
        ----------
        what : "abundances", "uncertainty", "residual", "spectra" or "count"
        scene : int
            Which of several scenes to show.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from hullfit.plots import scene as plots

        if what == "spectra":
            return plots.plot_spectra(
                self.endmembers,
                self.names,
                wavelengths=self.wavelengths,
                spreads=self.class_spectra,
            )
        if what == "count" and (count := self.count):
            others = sorted({count.best, *count.runners_up} - {self.n_endmembers})
            evidence: dict[str, Any] = {"noise": count.noise, "used": self.n_endmembers}
            return plots.plot_count(count.counts, count.misfits, others=others, **evidence)
        if what not in ("abundances", "uncertainty", "residual"):
            known = (
                '"abundances", "uncertainty", "residual", "spectra" and, if it was made, "count"'
            )
            raise ValueError(f"Cannot plot {what!r}: the plots are {known}")
        if len(shape := self.scenes[scene].shape) != 2:
            raise ValueError(f"Only images can be drawn as maps, not pixels of shape {shape}")
        layers = np.asarray(self._layers[scene]).reshape(*shape, -1)
        if what != "residual":
            maps = layers[..., columns(self.n_endmembers)[what]]
            draw = plots.plot_abundances if what == "abundances" else plots.plot_uncertainty
            return draw(maps, self.names)
        brightness, misfit = layers[..., -1], layers[..., self.n_endmembers]
        return plots.plot_residual(layers[..., -2], brightness if self.shaded else None, misfit)

    def _map(self, part: int | slice, name: str) -> Any:
        pairs = zip(self.scenes, self._layers, strict=True)
        maps = [scene.arrange(layers[:, part], name, self.names) for scene, layers in pairs]
        return maps if self.several else maps[0]

    def __repr__(self) -> str:
        shapes = ", ".join(" × ".join(map(str, scene.shape)) for scene in self.scenes)
        return f"<Unmixing of {shapes} pixels into {', '.join(self.names)}>"

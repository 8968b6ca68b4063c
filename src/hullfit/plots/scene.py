"""The figures of an unmixed scene."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hullfit.plots.style import FAINT, INK, colour, label, new_figure, tidy

_WIDTH = 10.5  # inches, which fill the report's column
_NO_DATA = "#d9dde3"


def _picture_grid(count: int, shape: tuple[int, ...], tallest: float) -> tuple[Figure, list[Any]]:
    """Axes for ``count`` images of one shape, in the even rows that suit that shape."""
    aspect = shape[0] / shape[1]
    most = int(np.clip(round(3.6 * aspect**0.6), 1, 8))
    rows = -(-count // most)
    cols = -(-count // rows)
    height = min((_WIDTH - 1) / cols * aspect, tallest)
    figure = new_figure(min(max(height / aspect, 1.2) * cols + 1, _WIDTH), (height + 0.4) * rows)
    panels = [figure.add_subplot(rows, cols, i + 1) for i in range(count)]
    for axes in panels:
        axes.set_axis_off()
    return figure, panels


def plot_scene(
    image: np.ndarray,
    pixels: Sequence[np.ndarray],
    *,
    step: int = 1,
    origin: tuple[int, int] = (0, 0),
) -> Figure:
    """The scene, with the pixels behind each endmember marked and the purest one numbered.

    Parameters
    ----------
    image : array of shape (rows, cols, 3)
        Red, green and blue in any units, with NaN at no-data. Each is stretched.
    pixels : list of int arrays of shape (m, 2)
        For each endmember, rows and columns, the purest first.
    step : int
        ``image`` holds every ``step``-th row and column of the scene.
    origin : (row, column)
        Where the scene starts in its file, for the labels on the axes.
    """
    known = np.isfinite(image).all(axis=2)
    low, high = np.percentile(image[known], [1, 99.5], axis=0) if known.any() else (0, 1)
    shown = np.clip((image - low) / np.where(high > low, high - low, 1), 0, 1) ** 0.7
    shown[~known] = 0.86
    rows, cols = np.array(known.shape) * step
    scale = min((_WIDTH - 0.8) / cols, (5.5 if rows < 3 * cols else 9) / rows)
    figure = new_figure(max(cols * scale + 0.8, 2), max(rows * scale + 0.6, 1.5))
    axes = figure.add_subplot(xlabel="column", ylabel="row")
    top, left = np.subtract(origin, 0.5)
    axes.imshow(shown, interpolation="none", extent=(left, left + cols, top + rows, top))
    rim = [patheffects.withStroke(linewidth=1.2, foreground="white")]
    for j, places in enumerate(pixels):
        if len(places):
            down, across = (places[:40] + origin).T
            axes.scatter(across, down, 14, colour(j), edgecolors="white", linewidths=0.5)
            tag = {"boxstyle": "circle,pad=0.25", "facecolor": colour(j), "edgecolor": "white"}
            inwards = np.where([places[0, 1] < cols / 2, places[0, 0] > rows / 2], 15, -15)
            axes.annotate(
                str(j + 1),
                (across[0], down[0]),
                tuple(inwards),
                textcoords="offset points",
                arrowprops={"arrowstyle": "-", "color": "white", "shrinkB": 0, "path_effects": rim},
                bbox=tag,
                color="white",
                weight="bold",
                ha="center",
                va="center",
            )
    axes.locator_params(integer=True, nbins="auto")
    tidy(axes)
    return figure


def plot_spectra(
    spectra: np.ndarray,
    names: Sequence[str],
    *,
    wavelengths: np.ndarray | None = None,
    references: Sequence[tuple[str, np.ndarray] | None] | None = None,
    numbers: Sequence[int] | None = None,
) -> Figure:
    """Spectra against wavelength: together or, with references, each beside its own.

    Parameters
    ----------
    spectra : array of shape (k, bands)
        With NaN in bad bands, which are left as gaps.
    names : list of str
    wavelengths : array of shape (bands,), optional
        In nanometres, in any order.
    references : list, optional
        For each spectrum, the name and values of another to draw beside it, or None.
    numbers : list of int, optional
        The endmembers' numbers from 0, which choose their colours.
    """
    x = np.arange(1.0, spectra.shape[1] + 1) if wavelengths is None else wavelengths
    order = np.argsort(x, kind="stable")
    steps = np.diff(x[order])
    # No line crosses a stretch that the sensor does not cover, unless its bands are few and wide.
    gaps = np.flatnonzero(steps > 5 * np.median(steps)) + 1 if len(x) > 20 else []
    unit = "band" if wavelengths is None else "wavelength (nm)"

    def draw(axes: Any, values: np.ndarray, **style: Any) -> Any:
        line = (np.insert(each[order].astype(float), gaps, np.nan) for each in (x, values))
        return axes.plot(*line, marker="." if len(x) <= 20 else "", **style)[0]

    colours = [colour(j) for j in (range(len(spectra)) if numbers is None else numbers)]
    if references is None:
        figure = new_figure(_WIDTH, max(4, 0.22 * len(spectra)))
        tidy(axes := figure.add_subplot(xlabel=unit))
        lines = [draw(axes, row, color=c) for row, c in zip(spectra, colours, strict=True)]
        titles = [label(name) for name in names]
        figure.legend(lines, titles, loc="outside right upper", frameon=False, fontsize=9)
        return figure
    rows = -(-len(spectra) // (3 if len(spectra) != 4 else 2))
    cols = -(-len(spectra) // rows)
    figure = new_figure(_WIDTH, 2.3 * rows + 0.4)
    for i, (name, reference) in enumerate(zip(names, references, strict=True)):
        tidy(axes := figure.add_subplot(rows, cols, i + 1))
        axes.set_title(label(name), fontsize=10, loc="left", color=INK)
        axes.locator_params(nbins=5)
        draw(axes, spectra[i], color=colours[i])
        if reference is not None:
            line = draw(axes, reference[1], color=INK, linewidth=0.9, linestyle="--")
            axes.legend([line], [label(reference[0], 40)], frameon=False, fontsize=8)
    figure.supxlabel(unit, fontsize=10)
    return figure


def plot_abundances(abundances: np.ndarray, names: Sequence[str]) -> Figure:
    """A map for each endmember, on one scale from 0 to 1, from a (rows, cols, k) array."""
    figure, panels = _picture_grid(len(names), abundances.shape, tallest=5)
    palette = colormaps["viridis"].with_extremes(bad=_NO_DATA)
    letters = int(11 * (figure.get_figwidth() - 1) / panels[0].get_gridspec().ncols)
    for j, (axes, name) in enumerate(zip(panels, names, strict=True)):
        image = axes.imshow(abundances[..., j], palette, vmin=0, vmax=1, interpolation="none")
        axes.set_title(label(name, letters), fontsize=10, loc="left", color=INK)
    rows = panels[0].get_gridspec().nrows
    bar = figure.colorbar(image, ax=panels, shrink=0.8 / rows, fraction=0.03, pad=0.02)
    bar.outline.set_visible(False)
    return figure


def plot_residual(residual: np.ndarray, brightness: np.ndarray | None = None) -> Figure:
    """The map of root-mean-square error and, where it is modelled, that of brightness."""
    maps = [("Residual", residual, "magma")]
    maps += [] if brightness is None else [("Brightness", brightness, "gray")]
    figure, panels = _picture_grid(len(maps), residual.shape, tallest=4)
    figure.set_figwidth(min(figure.get_figwidth() + 1, _WIDTH))
    for axes, (name, values, palette) in zip(panels, maps, strict=True):
        known = values[np.isfinite(values)]
        top = (np.percentile(known, 99.8) if known.size else 0) or 1
        colours = colormaps[palette].with_extremes(bad=_NO_DATA)
        image = axes.imshow(values, colours, vmin=0, vmax=top, interpolation="none")
        axes.set_title(name, fontsize=10, loc="left", color=INK)
        figure.colorbar(image, ax=axes, shrink=0.8, extend="max").outline.set_visible(False)
    return figure


def plot_count(
    counts: np.ndarray, misfits: np.ndarray, *, noise: float, used: int, others: Sequence[int] = ()
) -> Figure:
    """The misfit that each number of endmembers leaves, with the number used and its rivals."""
    figure = new_figure(7.5, 3.3)
    axes = figure.add_subplot(xlabel="number of endmembers", ylabel="misfit (degrees)")
    axes.plot(counts, misfits, ".-", color=FAINT)
    for name, marked, face in (("used", [used], colour(0)), ("also likely", others, "white")):
        if (at := np.isin(counts, marked)).any():
            axes.plot(counts[at], misfits[at], "o", ms=9, color=colour(0), mfc=face, label=name)
    axes.axhline(noise, color=colour(1), linestyle="--", linewidth=1, label="noise alone")
    if min(noise, *misfits) > 1e-3:
        axes.set_yscale("log", subs=[2, 5])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("{x:g}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False, fontsize=9)
    tidy(axes)
    axes.tick_params(which="minor", color=FAINT, labelsize=9)
    return figure

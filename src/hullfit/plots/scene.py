"""The figures of an unmixed scene.

Panels are placed by hand, in inches, because automatic layout draws every figure twice more.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, TransformedBbox

from hullfit.plots.style import FAINT, INK, colour, label, new_figure, tidy

_WIDTH = 10.5  # inches, which fill the report's column
_NO_DATA = "#d9dde3"
_COMPASS = np.exp(1j * np.pi * (0.25 + np.arange(8) / 4))


def _panels(
    count: int, cols: int, size: tuple[float, float], margins: Sequence[float], right: float = 0
) -> tuple[Figure, list[Any]]:
    """A grid of axes of one size, each with margins at its left, top, right and bottom."""
    rows, (left, top, after, bottom) = -(-count // cols), margins
    across, down = left + size[0] + after, top + size[1] + bottom
    whole = np.array([cols * across + right, rows * down])
    figure = new_figure(*whole)
    figure.set_layout_engine(None)
    corners = [
        (i % cols * across + left, (rows - 1 - i // cols) * down + bottom) for i in range(count)
    ]
    return figure, [figure.add_axes((*corner / whole, *size / whole)) for corner in corners]


def is_long(shape: tuple[int, ...]) -> bool:
    """Whether a scene is so tall, like a flight line, that it is drawn with its top at left."""
    return shape[0] > 2.5 * shape[1]


def _laid(image: np.ndarray) -> np.ndarray:
    return np.rot90(image) if is_long(image.shape) else image


def _even_columns(count: int, most: int) -> int:
    return -(-count // -(-count // most))


def _title(axes: Any, text: str, x: float = 0) -> None:
    axes.text(
        x, 1.02, text, transform=axes.transAxes, color=INK, ha="right" if x else "left", va="bottom"
    )


def _map_panels(
    count: int, shape: tuple[int, ...], *, after: float, right: float
) -> tuple[Figure, list[Any]]:
    """Axes for images of one shape, in as many columns as suit that shape."""
    aspect = shape[0] / shape[1]
    cols = _even_columns(count, int(np.clip(round(3.7 * aspect**0.6), 1, 8)))
    room = (_WIDTH - right) / cols - after
    height = np.clip(room * aspect, 0.3, 4)
    size = min(max(height / aspect, 1.1), room), height
    figure, panels = _panels(count, cols, size, (0, 0.3, after, 0.1), right)
    for axes in panels:
        axes.set_axis_off()
        axes.set_anchor("NW")
    return figure, panels


def _colour_bar(image: Any) -> None:
    """A scale at the right of an image's panel. Axes with ticks would take longer than the map."""
    figure, box = image.get_figure(), image.axes.get_position(original=True)
    inch, top = 1 / figure.get_figwidth(), image.norm.vmax
    bar = Bbox.from_bounds(box.x1 + 0.1 * inch, box.y0, 0.13 * inch, box.height)
    shades = image.cmap(np.linspace(1, 0, 256))[:, None]
    place = TransformedBbox(bar, figure.transFigure)
    figure.add_artist(BboxImage(place, data=shades, interpolation="nearest"))
    room = int(np.clip(4 * box.height * figure.get_figheight(), 1, 6))
    ticks = np.asarray(MaxNLocator(room, steps=[1, 2, 2.5, 5, 10]).tick_values(0, top))
    ticks = ticks[(ticks >= 0) & (ticks <= top * (1 + 1e-9))]
    heights = bar.y0 + ticks / top * bar.height
    marks = [[(bar.x1, y), (bar.x1 + 0.05 * inch, y)] for y in heights]
    figure.add_artist(LineCollection(marks, colors=FAINT, lw=0.8, transform=figure.transFigure))
    for tick, y in zip(ticks, heights, strict=True):
        figure.text(bar.x1 + 0.09 * inch, y, f"{tick:g}", color=INK, size=9, va="center_baseline")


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
    (rows, cols), (top, left) = np.array(known.shape) * step, np.subtract(origin, 0.5)
    down, across, names = (top + rows, top), (left, left + cols), ("column", "row")
    if long := is_long(known.shape):
        down, across, names = across, down[::-1], names[::-1]
    size = np.ptp([across, down], axis=1)
    inches = min((_WIDTH - 1.1, 6) / size)  # of a pixel
    figure, (axes,) = _panels(1, 1, tuple(size * inches), (0.75, 0.4, 0.4, 0.55))
    axes.imshow(_laid(shown), interpolation="none", extent=(*across, *down))
    axes.set(xlabel=names[0], ylabel=names[1], autoscale_on=False)
    plane = [1, 1j] if long else [1j, 1]  # a place on the axes is a complex number
    marked = {j: (places[:40] + origin) @ plane for j, places in enumerate(pixels) if len(places)}
    taken = [spots[0] for spots in marked.values()]
    for j, spots in marked.items():
        # Each number goes on the side that is farthest from the other marks.
        sides = spots[0] + 0.28 / inches * _COMPASS
        taken.append(tag := sides[(np.abs(sides[:, None] - taken) ** -4).sum(1).argmin()])
        axes.plot([spots[0].real, tag.real], [spots[0].imag, tag.imag], "w", lw=1, clip_on=False)
        axes.plot(spots.real, spots.imag, "o", color=colour(j), ms=4, mec="white", mew=0.5)
        ring = {"boxstyle": "circle,pad=0.25", "facecolor": colour(j), "edgecolor": "white"}
        axes.text(
            tag.real, tag.imag, j + 1, bbox=ring, c="w", weight="bold", ha="center", va="center"
        )
    axes.locator_params(integer=True, min_n_ticks=1)
    tidy(axes)
    return figure


def plot_spectra(
    spectra: np.ndarray,
    names: Sequence[str],
    *,
    wavelengths: np.ndarray | None = None,
    references: Sequence[tuple[str, np.ndarray | None]] | None = None,
    numbers: Sequence[int] | None = None,
    spreads: Sequence[np.ndarray] | None = None,
) -> Figure:
    """Spectra against wavelength: together or, with references, each beside its own.

    Parameters
    ----------
    spectra : array of shape (k, bands)
        With NaN in bad bands, which are left as gaps.
    names : list of str
    wavelengths : array of shape (bands,), optional
        In nanometres, in any order.
    references : list of (str, array or None), optional
        For each spectrum, a short remark and another spectrum to draw dashed beside it.
    numbers : list of int, optional
        The endmembers' numbers from 0, which choose their colours.
    spreads : list of arrays of shape (m, bands), optional
        For each spectrum, those of its class, to draw faintly behind it in a panel of its own.
    """
    x = np.arange(1.0, spectra.shape[1] + 1) if wavelengths is None else np.asarray(wavelengths)
    order = np.argsort(x, kind="stable")
    steps = np.diff(x[order])
    # No line crosses a stretch that the sensor does not cover, unless its bands are few and wide.
    gaps = np.flatnonzero(steps > 5 * np.median(steps)) + 1 if len(x) > 20 else order[:0]
    own = getattr(wavelengths, "unit", "nm")
    labels = {"nm": "wavelength (nm)", "cm-1": "wavenumber (cm⁻¹)"}
    unit = "band" if wavelengths is None else labels.get(own, f"energy ({own})")

    def draw(axes: Any, values: np.ndarray, **style: Any) -> Any:
        line = (np.insert(each[order].astype(float), gaps, np.nan) for each in (x, values))
        return axes.plot(*line, marker="." if len(x) <= 20 else "", **style)[0]

    k = len(spectra)
    colours = [colour(j) for j in (range(k) if numbers is None else numbers)]
    if spreads is not None:
        references = [
            (f"{len(own):,} spectr{'a' if own[1:].size else 'um'}", None) for own in spreads
        ]
    if references is None:
        figure, (axes,) = _panels(1, 1, (7.2, max(3.5, 0.2 * k)), (0.7, 0.2, 2.6, 0.55))
        lines = [draw(axes, row, color=c) for row, c in zip(spectra, colours, strict=True)]
        axes.legend(
            lines, map(label, names), loc=2, bbox_to_anchor=(1, 1), frameon=False, fontsize=9
        )
        axes.set_xlabel(unit)
        tidy(axes)
        return figure
    cols = _even_columns(k, 3)
    figure, panels = _panels(k, cols, (_WIDTH / cols - 0.8, 1.7), (0.6, 0.3, 0.2, 0.45))
    for i, (axes, (remark, reference)) in enumerate(zip(panels, references, strict=True)):
        _title(axes, label(names[i], 26))
        _title(axes, label(remark), 1)
        for row in () if spreads is None else spreads[i][:: 1 + len(spreads[i]) // 60]:
            draw(axes, row, color=colours[i], alpha=0.25, linewidth=0.6)
        draw(axes, spectra[i], color=colours[i])
        if reference is not None:
            draw(axes, reference, color=INK, linewidth=0.9, linestyle="--")
        if i >= k - cols:
            axes.set_xlabel(unit, fontsize=9)
        axes.locator_params(nbins=4)
        tidy(axes)
    return figure


def plot_composite(abundances: np.ndarray, names: Sequence[str], numbers: Sequence[int]) -> Figure:
    """One map, in which each pixel mixes its classes' colours, from a (rows, cols, k) array."""
    colours = [to_rgb(colour(j)) for j in numbers]
    image = np.clip(_laid(abundances) @ colours, 0, 1)
    image[np.isnan(image[..., 0])] = to_rgb(_NO_DATA)
    size = np.array(image.shape[1::-1])
    inches = size * min((_WIDTH - 2.8, 5) / size)
    below = max(0.22 * len(names) - inches[1], 0)
    figure, (axes,) = _panels(1, 1, tuple(inches), (0.1, 0.1, 2.6, 0.1 + below))
    axes.imshow(image, interpolation="none")
    axes.set_axis_off()
    keys = [Patch(color=own) for own in colours]
    axes.legend(keys, map(label, names), loc=2, bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return figure


def plot_abundances(abundances: np.ndarray, names: Sequence[str], *, top: float = 1) -> Figure:
    """A map for each endmember, on one scale from 0 to ``top``, from a (rows, cols, k) array."""
    abundances = _laid(abundances)
    figure, panels = _map_panels(len(names), abundances.shape, after=0.1, right=0.7)
    palette = colormaps["viridis"].with_extremes(bad=_NO_DATA)
    letters = int(12 * figure.get_figwidth() * panels[0].get_position(original=True).width)
    for j, (axes, name) in enumerate(zip(panels, names, strict=True)):
        axes.imshow(abundances[..., j], palette, vmin=0, vmax=top, interpolation="none")
        _title(axes, label(name, letters))
    _colour_bar(max(panels, key=lambda axes: axes.get_position(original=True).x1).images[0])
    return figure


def plot_uncertainty(deviations: np.ndarray, names: Sequence[str]) -> Figure:
    """The same for the abundances' standard deviations, on a scale that suits them."""
    return plot_abundances(deviations, names, top=_top(deviations))


def _top(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return (float(np.percentile(known, 99.8)) if known.size else 0) or 1


def plot_residual(
    residual: np.ndarray, brightness: np.ndarray | None = None, misfit: np.ndarray | None = None
) -> Figure:
    """The map of root-mean-square error, with those of brightness and of misfit if they are given.

    Misfit is on one scale for every scene, on which unexplained pixels are red.
    """
    maps = [("Residual", residual, "magma")]
    maps += [] if misfit is None else [("Misfit", misfit, "coolwarm")]
    maps += [] if brightness is None else [("Brightness", brightness, "cividis")]
    figure, panels = _map_panels(len(maps), _laid(residual).shape, after=1, right=0)
    for axes, (name, values, palette) in zip(panels, maps, strict=True):
        top = 0.2 if values is misfit else _top(values)
        colours = colormaps[palette].with_extremes(bad=_NO_DATA)
        _colour_bar(axes.imshow(_laid(values), colours, vmin=0, vmax=top, interpolation="none"))
        _title(axes, name)
    return figure


def plot_count(
    counts: np.ndarray, misfits: np.ndarray, *, noise: float, used: int, others: Sequence[int] = ()
) -> Figure:
    """The misfit that each number of endmembers leaves, with the number used and its rivals."""
    figure, (axes,) = _panels(1, 1, (7.2, 2.8), (0.7, 0.15, 0.2, 0.55))
    axes.set(xlabel="number of endmembers", ylabel="misfit (degrees)")
    axes.plot(counts, misfits, ".-", color=FAINT)
    for name, marked, face in (("used", [used], colour(0)), ("also likely", others, "white")):
        if (at := np.isin(counts, marked)).any():
            axes.plot(counts[at], misfits[at], "o", ms=9, color=colour(0), mfc=face, label=name)
    axes.axhline(noise, color=colour(1), linestyle="--", linewidth=1, label="noise alone")
    if min(noise, *misfits) > 1e-3:
        axes.set_yscale("log", subs=[2, 5])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("{x:g}")
    axes.locator_params("x", integer=True)
    axes.legend(frameon=False, fontsize=9, loc="upper right")
    tidy(axes)
    axes.tick_params(which="minor", color=FAINT, labelsize=9)
    return figure

"""Figures for a table's components and weights."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hullfit.plots.style import FAINT, INK, colour, label, new_figure, tidy

_MAX_POINTS = 20_000


def component_names(count: int, stem: str = "A") -> list[str]:
    """Short names for figures: A1, A2 and so on."""
    return [f"{stem}{i + 1}" for i in range(count)]


def telling_columns(scores: np.ndarray, count: int) -> np.ndarray:
    """At most ``count`` columns, taking from each component in turn those that set it apart."""
    if scores.shape[1] <= count:
        return np.arange(scores.shape[1])
    ranked = np.argsort(-np.abs(np.nan_to_num(scores)), axis=1, kind="stable")[:, :count]
    chosen = np.array(list(dict.fromkeys(ranked.T.ravel()))[:count])
    return chosen[np.argsort(np.abs(scores[:, chosen]).argmax(axis=0), kind="stable")]


def plot_profiles(
    components: Any,
    mean: Any,
    spread: Any,
    *,
    columns: Sequence[str] | None = None,
    names: Sequence[str] | None = None,
    max_columns: int = 30,
) -> Figure:
    """Draw each component's values in their own units, shaded by how far they lie from the mean.

    Parameters
    ----------
    components : array of shape (k, d)
    mean, spread : arrays of shape (d,)
        Of the data's columns: ``X.mean(axis=0)`` and ``X.std(axis=0)``.
    columns, names : sequences of str, optional
        Labels for the columns and for the components.
    max_columns : int
        Of a wider table, only the columns that most set the components apart are drawn.
    """
    components, mean, spread = (np.asarray(a, float) for a in (components, mean, spread))
    k, d = components.shape
    scores = (components - mean) / np.where(spread > 0, spread, np.inf)
    shown = telling_columns(scores, max_columns)
    values, scores = (
        np.vstack(pair)[:, shown].T for pair in ((components, mean), (scores, 0 * mean))
    )
    figure = new_figure(min(3.6 + 0.85 * (k + 1), 11), 0.6 + 0.3 * max(len(shown), 5))
    axes = figure.add_subplot()
    mesh = axes.pcolormesh(scores, cmap="RdBu_r", vmin=-3, vmax=3, ec="w", lw=1.5 if k < 30 else 0)
    for (i, j), value in np.ndenumerate(values if k <= 14 else np.empty((0, 0))):
        text = rounded(value, spread[shown[i]])
        shade = "white" if abs(scores[i, j]) > 1.8 else INK
        axes.text(j + 0.5, i + 0.5, text, ha="center", va="center", size=9 - k // 8, color=shade,
                  in_layout=False)  # fmt: skip
    columns = [f"column {j + 1}" for j in range(d)] if columns is None else list(columns)
    heads = [*map(label, component_names(k) if names is None else names), "mean"]
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=10 if k < 30 else 6)
    axes.set_xticks(np.arange(k + 1) + 0.5, heads, rotation=90 if k > 14 else 0)
    axes.set_yticks(np.arange(len(shown)) + 0.5, [label(columns[j]) for j in shown])
    for i, head in enumerate(axes.get_xticklabels()[:k]):
        head.set(color=colour(i), weight="bold")
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    bar = figure.colorbar(mesh, aspect=5 + len(shown), extend="both", pad=0.03)
    bar.set_label("standard deviations from the mean", size=9)
    bar.ax.spines[:].set_visible(False)
    return figure


def rounded(value: float, spread: float) -> str:
    """A value with the digits that its column's spread calls for."""
    if np.isnan(value):
        return "–"
    if not 1e-4 < (spread or abs(value)) < 1e7 or abs(value) > 1e8:
        return f"{value:.3g}"
    return f"{value:z,.{max(1 - int(np.floor(np.log10(spread / 2 or abs(value) / 10))), 0)}f}"


def _ring(weights: np.ndarray) -> np.ndarray:
    """Each component's place on a circle, beside those that it is most often mixed with."""
    together, order = weights.T @ weights, [0]
    while len(order) < len(together):
        together[:, order[-1]] = -1
        order.append(int(together[order[-1]].argmax()))
    angles = np.argsort(order) * 2 * np.pi / len(order)
    return np.c_[np.sin(angles), np.cos(angles)]


def _drawn(weights: np.ndarray) -> np.ndarray:
    """The rows that have weights, in a random order and no more than can be seen."""
    return np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(weights[:, 0])))[
        :_MAX_POINTS
    ]


def _scatter(axes: Any, points: np.ndarray, weights: np.ndarray, groups: np.ndarray | None) -> None:
    """Dots coloured by their groups, or else by their largest weights."""
    shades = weights.argmax(axis=1)
    if groups is not None:
        kinds, shades = np.unique(groups.astype(str), return_inverse=True)
        dots = [axes.scatter([], [], color=colour(i)) for i in range(len(kinds))]
        texts = [label(kind) for kind in kinds]
        axes.figure.legend(dots, texts, loc="outside right center", frameon=False, fontsize=9)
    palette = to_rgba_array([colour(i) for i in range(shades.max() + 1)], alpha=0.65)
    size = np.clip(12_000 / len(points), 2, 28)
    axes.scatter(*points.T, s=size, c=palette[shades], lw=0, rasterized=len(points) > 1000)


def plot_polytope(
    points: Any, corners: Any, *, names: Sequence[str] | None = None, groups: Any = None
) -> Figure:
    """Draw the components and the edges between them over the samples, in a plane.

    Parameters
    ----------
    points, corners : arrays of shapes (n, 2) and (k, 2)
        The samples and the components on two axes, such as the first principal components.
        Further columns are ignored. Of more than 20,000 samples, that many are drawn.
    names : sequence of str, optional
        Labels for the components.
    groups : array of shape (n,), optional
        Categories to colour the samples by, in place of the nearest component.
    """
    points, corners = (np.asarray(array, float)[:, :2] for array in (points, corners))
    points, k = points[rows := _drawn(points)], len(corners)
    figure = new_figure(6.6 if groups is None else 8.8, 5)
    axes = figure.add_subplot(xlabel="first principal axis", ylabel="second principal axis")
    nearness = 2 * points @ corners.T - (corners**2).sum(axis=1)
    _scatter(axes, points, nearness, None if groups is None else np.asarray(groups)[rows])
    edges = list(combinations(corners, 2)) if k <= 12 else []
    axes.add_collection(LineCollection(edges, color=INK, lw=0.8, alpha=min(4 / k, 0.8)))
    for i, name in enumerate(component_names(k) if names is None else names):
        ink = colour(i) if groups is None else INK
        axes.plot(*corners[i], "D", ms=9 if k < 25 else 4, color=ink, mec="white")
        if k < 25:
            style: Any = {"color": ink, "weight": "bold", "textcoords": "offset points"}
            backing = {"fc": "white", "alpha": 0.8, "lw": 0, "pad": 1}
            axes.annotate(label(name), tuple(corners[i]), (8, 6), bbox=backing, **style)
    axes.margins(0.08)
    tidy(axes)
    return figure


def plot_curves(
    axis: Any, components: Any, *, names: Sequence[str] | None = None, samples: Any = None
) -> Figure:
    """Draw components whose columns are in order, such as spectra, as curves.

    Parameters
    ----------
    axis : array of shape (d,)
        The columns' positions. The scale is logarithmic if they rise by a constant factor.
    components : array of shape (k, d)
    names : sequence of str, optional
    samples : array of shape (n, d), optional
        Some of these are drawn faintly behind.
    """
    axis, components = np.asarray(axis, float), np.asarray(components, float)
    figure = new_figure(9, 3.8)
    axes, many = figure.add_subplot(), len(axis) > 2000
    if samples is not None:
        some = np.asarray(samples)[:: len(samples) // 40 + 1]
        axes.plot(axis, some.T, color=FAINT, lw=0.5, alpha=0.4, rasterized=True)
    lines = [
        axes.plot(axis, row, color=colour(i), lw=2, rasterized=many)[0]
        for i, row in enumerate(components)
    ]
    names = component_names(len(components)) if names is None else names
    figure.legend(lines[:20], map(label, names[:20]), loc="outside right upper", frameon=False)
    if (
        axis.min() > 0
        and axis.max() > 20 * axis.min()
        and np.ptp(np.diff(np.log(axis))) < np.ptp(np.log(axis)) / len(axis)
    ):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    tidy(axes)
    return figure


def plot_simplex(weights: Any, *, names: Sequence[str] | None = None, groups: Any = None) -> Figure:
    """Draw each sample among the components, pulled to each by its weight.

    Up to three components, the picture loses nothing. With more, different mixtures can share a
    place.

    Parameters
    ----------
    weights : array of shape (n, k)
        Of more than 20,000 rows, that many are drawn.
    names : sequence of str, optional
        Labels for the components.
    groups : array of shape (n,), optional
        Categories to colour the samples by, in place of their largest weight.
    """
    weights = np.asarray(weights, float)
    weights, k = weights[rows := _drawn(weights)], weights.shape[1]
    corners = _ring(weights)
    if k == 2:  # a line, along which the samples are spread out to be seen
        corners = np.array([[-1.0, 0], [1, 0]])
    points = weights @ corners
    if k == 2:
        points[:, 1] = np.random.default_rng(0).uniform(-0.2, 0.2, len(points))
    figure = new_figure(5.6 if groups is None else 8.4, 5.4 if k > 2 else 2.6)
    axes = figure.add_subplot(aspect="equal")
    axes.fill(*corners[np.argsort(np.arctan2(*corners.T))].T, fc="#f5f7fa", ec=FAINT, lw=1)
    _scatter(axes, points, weights, None if groups is None else np.asarray(groups)[rows])
    for i, name in enumerate(component_names(k) if names is None else names):
        ink = colour(i) if groups is None else INK
        x, y = corners[i]
        axes.plot(x, y, "o", ms=9, color=ink, mec="white")
        axes.text(1.13 * x, 1.13 * y, label(name), ha="center", va="center", color=ink,
                  weight="bold", size=11 if k < 25 else 6)  # fmt: skip
    axes.margins(0.1)
    axes.set_axis_off()
    return figure


def plot_error_curve(
    counts: Any,
    errors: Any,
    *,
    chosen: int | None = None,
    title: str = "variance unexplained",
    shuffled: Any = None,
) -> Figure:
    """Draw the unexplained share of the variance against the number of components.

    Parameters
    ----------
    counts, errors : arrays of shape (m,)
    chosen : int, optional
        The count to mark.
    title : str
        What the errors are shares of, if not the variance.
    shuffled : array, optional
        The errors for 1, 2, ... components with the columns shuffled.
    """
    counts, errors = np.asarray(counts), np.asarray(errors)
    figure = new_figure(6.4, 3.2)
    axes = figure.add_subplot(xlabel="number of components, k", ylabel=title)
    axes.plot(counts, errors, "o-", color=colour(0), ms=4, clip_on=False, label="the table")
    if shuffled is not None:
        axes.plot(
            np.arange(len(shuffled)) + 1, shuffled, "--", color=FAINT, label="its columns shuffled"
        )
        axes.legend(frameon=False, fontsize=9)
    for count, error in np.c_[counts, errors][counts == chosen]:
        axes.plot(count, error, "o", ms=12, mfc="none", mec=colour(3), mew=2, clip_on=False)
        axes.annotate(f"k = {chosen}", (count, error), (8, 9), textcoords="offset points")
    axes.set_ylim(0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color="#e1e5eb")
    tidy(axes)
    return figure

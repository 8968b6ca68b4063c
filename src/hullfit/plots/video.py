"""Figures for a video's key frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hullfit.plots.style import INK, colour, label, new_figure, tidy

_MAX_STEPS = 1000


def plot_contact_sheet(pictures: Sequence[np.ndarray], captions: Sequence[str]) -> Figure:
    """Lay pictures out in a grid.

    Parameters
    ----------
    pictures : sequence of RGB arrays
    captions : sequence of str
        One for each, such as its time.
    """
    aspect = float(np.clip(pictures[0].shape[0] / pictures[0].shape[1], 0.2, 3))
    across = min(len(pictures), max(int(np.ceil(np.sqrt(len(pictures) * aspect * 1.6))), 2))
    down, width = -(-len(pictures) // across), min(11 / across, 4.5)
    height = width * aspect + 0.4
    figure = new_figure(width * across, height * down)
    figure.set_layout_engine("none")  # the grid is regular, and solving for it is slow
    for i, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        row, column = divmod(i, across)
        box = (column + 0.02) / across, 1 - (row + 0.98) / down, 0.96 / across
        axes = figure.add_axes((*box, (0.98 - 0.36 / height) / down))
        thin = max(int(picture.shape[1] / (300 * width)), 1)
        axes.imshow(picture[::thin, ::thin])
        axes.set_title(label(caption, 48), size=min(10, 5 * width), color=INK, pad=4)
        axes.set_axis_off()
    return figure


def plot_timeline(times: Any, weights: Any, *, marks: Any = ()) -> Figure:
    """Draw how much each key frame accounts for each moment.

    Parameters
    ----------
    times : array of shape (n,)
        In seconds.
    weights : array of shape (n, k)
    marks : array of shape (k,), optional
        The key frames' own times.
    """
    times, weights = np.asarray(times, float), np.nan_to_num(weights)
    starts = np.arange(0, len(times), -(-len(times) // _MAX_STEPS))
    means = np.add.reduceat(weights, starts) / np.diff([*starts, len(times)])[:, None]
    unit, seconds = ("minutes", 60) if times[-1] > 300 else ("seconds", 1)
    figure = new_figure(10.5, 2.6)
    axes = figure.add_subplot(xlabel=unit, ylabel="weight", ylim=(0, 1))
    colours = [colour(i) for i in range(weights.shape[1])]
    axes.stackplot(times[starts] / seconds, means.T, colors=colours, lw=0, rasterized=True)
    for i, mark in enumerate(marks):
        axes.plot(mark / seconds, 1.04, "v", color=colour(i), clip_on=False)
        axes.text(mark / seconds, 1.1, str(i + 1), ha="center", color=INK, size=9)
    axes.margins(x=0)
    tidy(axes)
    return figure

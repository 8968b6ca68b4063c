"""What the figures share: a blank figure, a colour for each component, and safe labels."""

import io
from typing import Any

from matplotlib.figure import Figure

INK, FAINT = "#1c2430", "#8a94a3"
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#8e5ea2", "#56b4e9", "#cc79a7", "#7f7f20"),
    *("#8c564b", "#17a2a8", "#b2182b", "#3b4a9e", "#6aa84f", "#e377c2", "#5f6b7a", "#c9b400"),
)


class _Figure(Figure):
    """A figure that notebooks show, though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def colour(component: int) -> str:
    """The colour that stands for a component in every figure and table."""
    return _COLOURS[component % len(_COLOURS)]


def new_figure(width: float, height: float) -> Figure:
    """A blank figure, sized in inches, that needs no display and touches no global state."""
    return _Figure(figsize=(width, height), layout="constrained")


def tidy(axes: Any) -> None:
    """Take the box off a pair of axes, and mute the rest."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(FAINT)
    axes.tick_params(color=FAINT, labelcolor=INK, labelsize=9)


def label(text: object, width: int = 32) -> str:
    """A user's text as a label: short, on one line, and never read as mathematics."""
    line = "".join(c if c.isprintable() else " " for c in str(text))
    return (line if len(line) <= width else line[: width - 1] + "…").replace("$", r"\$")

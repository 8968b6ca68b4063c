"""Figures from plain arrays. Each function returns a Matplotlib figure."""

from hullfit.plots.mixtures import (
    plot_curves,
    plot_error_curve,
    plot_polytope,
    plot_profiles,
    plot_simplex,
)
from hullfit.plots.video import plot_contact_sheet, plot_timeline

__all__ = [
    "plot_contact_sheet",
    "plot_curves",
    "plot_error_curve",
    "plot_polytope",
    "plot_profiles",
    "plot_simplex",
    "plot_timeline",
]

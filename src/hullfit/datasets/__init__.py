"""Generated data with a known truth, and public scenes with their references."""

from hullfit.datasets.public import PublicScene, fetch_hysu, fetch_jasper, fetch_samson
from hullfit.datasets.scenes import make_scene
from hullfit.datasets.separable import make_separable

__all__ = [
    "PublicScene",
    "fetch_hysu",
    "fetch_jasper",
    "fetch_samson",
    "make_scene",
    "make_separable",
]

"""Find the pure things in mixed data: X ≈ S A, with the rows of S in the simplex."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hullfit.geometry.simplex import simplex_lstsq as simplex_lstsq

__version__ = "0.1.0.dev0"

# Names load on first use, because Numba, scikit-learn and rasterio are slow to import.
_HOMES = {
    "simplex_lstsq": "geometry.simplex",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'hullfit' has no attribute {name!r}")
    return getattr(import_module(f"hullfit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

"""Optional dependencies, which say how to get them."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str, purpose: str) -> Any:
    """Import a module that one of hullfit's extras installs, as ``purpose`` needs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs the package {error.name}. "
            f'In a checkout of hullfit, run: pip install ".[{extra}]"',
            name=error.name,
        ) from None

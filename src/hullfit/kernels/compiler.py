"""How kernels are compiled: serial, without the GIL, and cached once for each source version."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core.caching import FunctionCache

_OPTIONS: dict[str, Any] = {
    "fastmath": {"contract"},  # fused multiply-adds; NaN and infinity keep their meaning
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # kernels are handed their scratch, and can neither allocate nor free
}


@cache
def _cache_folder() -> str | None:
    """A writable folder named after all the kernels' source, or None if there is none.

    Numba's own key covers one file, so it would miss an edit to a helper in another.
    """
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("hullfit")
    folder = Path(root, hashlib.sha256(source).hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return str(folder)


class _Cache(FunctionCache):
    """Numba's cache, in which a file that cannot be read or written only costs a compilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:  # the public method first imports all of Numba's compiler, which kernels do not call
            return self._load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    if folder := _cache_folder():
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder  # type: ignore[attr-defined]
        try:
            with suppress(RuntimeError):  # Numba cannot write there, or finds no source file
                compiled._cache = _Cache(function)
        finally:
            numba.config.CACHE_DIR = theirs  # type: ignore[attr-defined]
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, **_OPTIONS}
    return numba.njit(**options)(function)


def contiguous(array: np.ndarray) -> np.ndarray:
    """The one kind of float64 array that kernels are compiled for: in C order, and writable."""
    array = np.ascontiguousarray(array, float)
    return array if array.flags.writeable else array.copy()


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that is copied into its one caller, since LLVM optimises each level of calls."""
    return numba.njit(inline="always", **_OPTIONS)(function)

"""A spectral library in memory, whatever file it came from."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Library:
    """Named spectra on one grid of bands.

    Attributes
    ----------
    spectra : float64 array of shape (spectra, bands)
        Scaled as the file declares, and NaN at gaps and bad bands.
    names : list of str
        One for each spectrum. They need not differ.
    wavelengths : array of shape (bands,), or None
        Nanometres, in the order of the columns of ``spectra``, which need not be rising.
    """

    spectra: np.ndarray
    names: list[str]
    wavelengths: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "spectra", np.asarray(self.spectra, float))
        if self.spectra.ndim != 2 or not self.spectra.size:
            raise ValueError(f"a library needs spectra in rows, not the shape {self.spectra.shape}")
        count, bands = self.spectra.shape
        if len(self.names) != count:
            raise ValueError(f"there are {len(self.names)} names for {count} spectra")
        if self.wavelengths is not None:
            object.__setattr__(self, "wavelengths", np.asarray(self.wavelengths, float))
            if self.wavelengths.shape != (bands,):
                raise ValueError(f"there are {self.wavelengths.size} wavelengths for {bands} bands")
            if not np.isfinite(self.wavelengths).all():
                raise ValueError("a wavelength is missing or infinite")

    def __repr__(self) -> str:
        grid = self.wavelengths
        span = "no wavelengths" if grid is None else f"{grid.min():.0f} to {grid.max():.0f} nm"
        return f"Library({len(self.names)} spectra, {self.spectra.shape[1]} bands, {span})"

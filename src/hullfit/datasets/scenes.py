"""Generated hyperspectral scenes, whose materials and abundances are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_CHUNK = 2**14  # pixels made at once, so that a large scene needs little beyond itself


@dataclass(frozen=True)
class GeneratedScene:
    """A scene with its truth: cube ≈ brightness × abundances @ endmembers.

    Attributes
    ----------
    cube : float32 array of shape (rows, cols, bands)
    endmembers : array of shape (k, bands)
    abundances : array of shape (rows, cols, k)
    brightness : array of shape (rows, cols)
    wavelengths : array of shape (bands,)
        Evenly spaced from 400 to 2,500 nanometres.
    spiked : bool array of shape (rows, cols)
    """

    cube: np.ndarray
    endmembers: np.ndarray
    abundances: np.ndarray
    brightness: np.ndarray
    wavelengths: np.ndarray
    spiked: np.ndarray


def make_scene(
    shape: tuple[int, int] = (100, 100),
    n_endmembers: int = 5,
    *,
    n_bands: int = 224,
    spectra: Any = None,
    snr: float = 30.0,
    band_noise: float = 1.0,
    shading: float = 0.0,
    variability: float = 0.0,
    dark: float = 1.0,
    rare: float = 0.0,
    purity: float = 1.0,
    concentration: float | None = None,
    n_spikes: int = 0,
    random_state: Any = 0,
) -> GeneratedScene:
    """Generate a scene of patches that blend into one another.

    Parameters
    ----------
    shape : (rows, cols)
    n_endmembers : int
    n_bands : int
        For the smooth spectra that are made up when none are given.
    spectra : array of shape (m, bands), optional
        A library to draw the endmembers from. One of exactly ``n_endmembers`` is kept in order.
    snr : float
        The mean signal power over the mean noise power, in decibels. May be infinite.
    band_noise : float
        The noisiest band's standard deviation over the quietest band's.
    shading : float
        Brightness varies within 1 ± this.
    variability : float
        The relative size of a smooth change, different in each pixel, to each material's spectrum.
    dark : float
        A factor on the first endmember, such as 0.1 for water.
    rare : float
        If positive, the last endmember lies only in one patch, on this fraction of the pixels.
    purity : float
        The largest abundance. Below 1, no pixel is pure.
    concentration : float, optional
        Draw each pixel's abundances on their own, from the Dirichlet law with this parameter, and
        make just one pixel of each material pure.
    n_spikes : int
        The number of pixels with a huge value in one band.
    random_state : int or numpy.random.Generator

    Returns
    -------
    GeneratedScene
    """
    rng, k, n = np.random.default_rng(random_state), n_endmembers, shape[0] * shape[1]
    if k < 1 + (rare > 0) or purity * (k - (rare > 0)) < 1:
        raise ValueError(f"{k} endmembers are too few for rare={rare} and purity={purity}")
    if spectra is None:
        endmembers = _smooth_spectra(k, n_bands, rng)
    elif len(spectra) < k:
        raise ValueError(f"{k} endmembers cannot be drawn from {len(spectra)} spectra")
    else:
        drawn = np.arange(k) if len(spectra) == k else rng.choice(len(spectra), k, replace=False)
        endmembers = np.asarray(spectra, float)[drawn]
    endmembers[0] *= dark
    bands = endmembers.shape[1]
    abundances = _abundances(shape, k, rare, purity, concentration, rng)
    relief = np.tanh(_field(shape, 0.02, rng))
    brightness = 1 + shading * (relief - relief.mean())

    weights = abundances * brightness[:, None]
    power = np.vdot(weights.T @ weights, endmembers @ endmembers.T) / (n * bands)
    noise = band_noise ** rng.random(bands)
    noise *= np.sqrt(power / np.mean(noise**2)) * 10 ** (-snr / 20)
    waves = np.cos(np.pi * np.outer([1, 2, 3], np.linspace(0, 1, bands))) * np.sqrt(2 / 3)
    changes = variability * (endmembers[:, None] * waves).reshape(-1, bands)
    cube = np.empty((n, bands), np.float32)
    for first in range(0, n, _CHUNK):
        part, out = weights[first : first + _CHUNK], cube[first : first + _CHUNK]
        out[:] = part @ endmembers + noise * rng.standard_normal(out.shape, np.float32)
        if variability:
            out += (part.repeat(3, axis=1) * rng.standard_normal((len(part), 3 * k))) @ changes
    spiked = rng.choice(n, n_spikes, replace=False)
    cube[spiked, rng.integers(bands, size=n_spikes)] += rng.uniform(2, 20, n_spikes) * power**0.5
    return GeneratedScene(
        cube.reshape(*shape, bands),
        endmembers,
        abundances.reshape(*shape, k),
        brightness.reshape(shape),
        np.linspace(400, 2500, bands),
        np.isin(np.arange(n), spiked).reshape(shape),
    )


def _smooth_spectra(k: int, bands: int, rng: np.random.Generator) -> np.ndarray:
    """Reflectances with a broad continuum and a few absorption features each."""
    x = np.linspace(0, 1, bands)
    continuum = rng.normal(0, 0.45, (k, 4)) @ np.cos(np.pi * np.outer(np.arange(1, 5), x))
    centres, widths = rng.random((k, 5, 1)), rng.uniform(0.015, 0.07, (k, 5, 1))
    dips = rng.uniform(0.3, 1.2, (k, 5, 1)) * np.exp(-0.5 * ((x - centres) / widths) ** 2)
    return 0.9 / (1 + np.exp(dips.sum(axis=1) - continuum))


def _field(shape: tuple[int, int], width: float, rng: np.random.Generator) -> np.ndarray:
    """A flat, standardised random field whose features are ``width`` of the scene across."""
    frequencies = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    blur = np.exp(-2 * (np.pi * width * min(shape) * frequencies) ** 2)
    values = np.fft.irfft2(np.fft.rfft2(rng.standard_normal(shape)) * blur, shape).ravel()
    return (values - values.mean()) / (values.std() or 1)


def _abundances(
    shape: tuple[int, int],
    k: int,
    rare: float,
    purity: float,
    concentration: float | None,
    rng: np.random.Generator,
) -> np.ndarray:
    common = k - (rare > 0)
    abundances = np.zeros((shape[0] * shape[1], k))
    if concentration is None:
        abundances[:, :common] = _patches(shape, common, rng)
    else:
        abundances[:, :common] = rng.dirichlet(np.full(common, concentration), len(abundances))
        abundances[rng.choice(len(abundances), common, replace=False)] = np.eye(common, k)
    if purity < 1:  # the leader's excess goes to the runner-up, and what it cannot take to the next
        order = np.argsort(-abundances[:, :common], axis=1)
        totals = np.take_along_axis(abundances, order, axis=1).cumsum(axis=1)
        totals = np.minimum(totals, purity * np.arange(1, common + 1))
        np.put_along_axis(abundances, order, np.diff(totals, prepend=0), axis=1)
    if rare:
        rows, cols = np.indices(shape).reshape(2, -1)
        row, col = rng.uniform(0.2, 0.8, 2) * shape
        patch = np.argsort(np.hypot(rows - row, cols - col))[: max(round(rare * len(rows)), 1)]
        cover = np.clip(np.linspace(2, 0.4, len(patch)), 0, 1) * purity  # mixed at its rim
        abundances[patch] *= 1 - cover[:, None]
        abundances[patch, -1] = cover
    return abundances


def _patches(shape: tuple[int, int], k: int, rng: np.random.Generator) -> np.ndarray:
    fields = np.column_stack([_field(shape, 0.04, rng) for _ in range(k)])
    for j in range(k):  # each material is pure somewhere, however many there are
        fields[:, j] += max(2 - (fields[:, j] - np.delete(fields, j, 1).max(1, initial=0)).max(), 0)
    weights = np.exp(3 * fields)
    return weights / weights.sum(axis=1, keepdims=True)

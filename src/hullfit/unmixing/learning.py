"""The mixing model's parameters, learnt from a sample of the scene by empirical Bayes.

Each round unmixes the sample and measures again the errors' covariance, the spread of brightness,
and how often each material or class occurs. Once an absent material is held at 0, its direction
shows in the residuals, and the next round discounts that direction.
"""

from dataclasses import replace

import numpy as np

from hullfit.blocks import ArrayRows
from hullfit.geometry.cone import Cone
from hullfit.geometry.sampling import evenly
from hullfit.geometry.simplex import Hull
from hullfit.geometry.subspace import principal_subspace, summarise
from hullfit.unmixing.classes import Classes
from hullfit.unmixing.mixing import Model

_AXES, _ROUNDS = 24, 5  # directions of error that are told apart, and rounds
_RIDGE = 0.1  # of the mean variance of the errors, added to each
_SHADING = 0.3  # σ / μ at first, and at most
_NEAR = 6  # standard deviations: the abundances up to here measure the prior density near 0
_ALLOWED = 3  # times a typical pixel's variation within its classes, which is no misfit
_WILD = 25  # times the median squared error: a pixel counts for no more, since it may be faulty
_REACH = 1e3  # how many times brighter than the brightest endmember a pixel may be


def shaded_mixtures(spectra: np.ndarray) -> Cone:
    """The mixtures of some spectra at any brightness."""
    return Cone(spectra, _REACH * float(np.linalg.norm(spectra, axis=1).max()))


def relative_brightness(pixels: np.ndarray, spectra: np.ndarray) -> float:
    """A typical pixel's brightness over that of its mixture of the spectra.

    Unlike a sum of weights, this stays put when a dark spectrum is stretched to fit.
    """
    lengths = np.linalg.norm(spectra, axis=1)
    gain = float(np.median(np.linalg.norm(np.nan_to_num(pixels), axis=1))) / lengths.max() or 1
    shares = shaded_mixtures(spectra * gain).weights(pixels) * lengths
    shares = shares[shares.any(axis=1)] if shares.any() else lengths[None]
    return gain * float(np.median(shares.sum(axis=1) ** 2 / (shares @ lengths)))


def is_shaded(pixels: np.ndarray, endmembers: np.ndarray) -> bool:
    """Whether a brightness for each pixel explains clearly more than any other one parameter would.

    A zero endmember stands for shade already.
    """
    if not endmembers.any(axis=1).all() or len(endmembers) > pixels.shape[1]:
        return False
    weights, free = shaded_mixtures(endmembers).project(pixels)
    gain = np.mean(Hull(endmembers).project(pixels)[1] - free)
    errors = np.nan_to_num(pixels - weights @ endmembers)
    rival = errors[evenly(len(errors), 8)]
    for _ in range(3):  # towards the direction in which the errors are largest
        rival = np.linalg.qr(errors.T @ (errors @ rival.T))[0].T
    other = np.linalg.norm(errors @ rival.T, 2) ** 2 / len(errors)
    return bool(gain > 2 * other + 1e-8 * np.mean(endmembers**2) * pixels.shape[1])


def least_squares(pixels: np.ndarray, classes: Classes, shaded: bool) -> tuple[Model, np.ndarray]:
    """The model with white errors and no priors, and the pixels' residuals under it."""
    spectra = classes.spectra
    weights = (shaded_mixtures(spectra) if shaded else Hull(spectra)).weights(pixels)
    residuals = pixels - weights @ spectra
    errors = np.einsum("ij,ij->i", residuals, residuals)
    rounding = 1e-12 * np.einsum("ij,ij->i", spectra, spectra).max()
    typical = _typical(errors) + rounding
    filters = spectra * max(pixels.shape[1] - np.count_nonzero(weights) / len(pixels), 1) / typical
    model = Model(spectra, classes.members, filters, 1.0, np.inf if shaded else 0.0, typical)
    return model, residuals


def learn(pixels: np.ndarray, classes: Classes, shaded: bool) -> tuple[Model, float]:
    """The model of some pixels without gaps, and the squared error that is to be expected.

    That is their noise, and the variation of the library's classes.
    """
    (n, d), spectra, variation = pixels.shape, classes.spectra, classes.variation
    model, residuals = least_squares(pixels, classes, shaded)
    errors = np.einsum("ij,ij->i", residuals, residuals)
    wild = _WILD * np.median(errors) + model.error
    says = np.sqrt(wild / np.maximum(errors, wild) / n)[:, None]
    residuals *= says

    # Each band is scaled by its errors. Outside the span of the spectra and of the errors' leading
    # axes, the errors are then taken to be white, and that part of a pixel says nothing.
    spreads = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) + 1e-4 * model.error / d)
    spreads = np.maximum(spreads, np.median(spreads) / 3) if variation is None else np.ones(d)
    leading = [_axes(part / spreads) for part in (residuals, variation) if part is not None]
    basis = np.linalg.qr(np.vstack([spectra / spreads, *leading]).T)[0] / spreads[:, None]
    points, corners, errors = pixels @ basis, spectra @ basis, residuals @ basis
    covariance, eye = errors.T @ errors, np.eye(basis.shape[1])
    level = np.sum((residuals / spreads) ** 2) / d + 1e-4 * model.error / np.sum(spreads**2)
    noise = (level * d - covariance.trace()) / (d - len(eye)) if d > len(eye) else 0.0
    noise = max(noise, _RIDGE * level)
    # Errors within the span of the spectra leave no residual, so they start from a guess.
    covariance += 3 * level * np.linalg.pinv(corners) @ corners
    known = 0 * eye if variation is None else (variation @ basis).T @ (variation @ basis)
    known += classes.floor * eye

    # Dark materials and shade can explain a factor of 1.5, but one of 2 is a matter of units.
    centre = relative_brightness(pixels[evenly(n, 512)], spectra) if shaded else 1.0
    centre **= float(np.interp(abs(np.log(centre)), np.log([1.5, 2]), [0, 1]))
    model = replace(model, brightness=centre, shading=_SHADING * centre * shaded)
    odds = np.zeros(len(spectra)) if variation is None else None
    model = replace(model, odds=odds, ridges=classes.ridges(None) / centre**2)
    least = model.error
    products, squares = pixels @ spectra.T, np.einsum("ij,ij->i", pixels, pixels)
    for remaining in reversed(range(_ROUNDS + 1)):
        total = covariance + known * centre**2
        variances, axes = np.linalg.eigh(total + _RIDGE * covariance.trace() / d * eye)
        weighted = axes / np.maximum(variances, noise) @ axes.T @ corners.T
        model = replace(model, filters=(basis @ weighted).T)
        if not remaining:
            break
        weights, misfits, zeros = model.fit(points @ weighted, products, squares)
        errors = (points - weights @ corners) * says
        covariance = errors.T @ errors
        model = replace(model, error=max(_typical(misfits), least))
        if variation is not None:
            model = replace(model, ridges=classes.ridges(weights) / centre**2)
            continue
        spread = np.sqrt(np.mean(np.minimum((weights.sum(axis=1) - centre) ** 2, centre**2)))
        shading = float(np.clip(spread / centre, 0.01, _SHADING)) * centre * shaded
        model = replace(model, odds=_odds(model, weights, zeros), shading=shading)
    allowed = noise * np.sum(spreads**2) + _ALLOWED * known.trace() * centre**2
    return model, float(allowed)


def _typical(errors: np.ndarray) -> float:
    return float(np.minimum(errors, np.quantile(errors, 0.9)).mean())


def _odds(model: Model, weights: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    """Each material's log density at small abundances, over its probability of being absent.

    Least squares leaves at 0 half of the weights that are absent, and σ / √(2π) of that density.
    """
    sigmas = np.minimum(np.sqrt(model.covariance.diagonal()), model.brightness / _NEAR)
    small = np.sum((weights > sigmas) & (weights < _NEAR * sigmas), axis=0)
    densities = (small + 1) / ((_NEAR - 1) * sigmas)
    absent = np.clip(2 * (zeros - densities * sigmas / np.sqrt(2 * np.pi)), 1, len(weights))
    return np.log(densities / absent)


def _axes(deviations: np.ndarray) -> np.ndarray:
    rows = ArrayRows(deviations)
    return principal_subspace(rows, _AXES, summarise(rows).about_origin()).basis[:_AXES]

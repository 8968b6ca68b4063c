"""The pass that turns pixels into maps."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hullfit.blocks import Block
from hullfit.extraction.gaps import Filler
from hullfit.extraction.sample import GAPPY, WHOLE
from hullfit.geometry.products import coordinates
from hullfit.geometry.simplex import Hull
from hullfit.unmixing.classes import Classes
from hullfit.unmixing.learning import learn, least_squares, shaded_mixtures
from hullfit.unmixing.mixing import Model
from hullfit.unmixing.result import columns
from hullfit.unmixing.survey import Triage, with_nan
from hullfit.unmixing.uncertainty import Uncertainty

UNEXPLAINED = 0.1  # of a pixel: a larger error, beyond its noise, is something that is not modelled
_VAGUEST = 0.5  # the largest standard deviation that a fraction can have
_RANK = 32  # of the model that fills gaps


class Learnt(NamedTuple):
    """All that a scene teaches about mapping it."""

    model: Model
    allowed: float  # the squared error that is no misfit
    uncertainty: Uncertainty


class Mapper:
    """Gives each pixel the layers that `columns` lists.

    It learns from a ``sample`` of the pixels, unless that was ``learnt`` in a former run. If it is
    ``plain``, it maps by least squares.
    """

    def __init__(
        self,
        sample: np.ndarray,
        classes: Classes,
        triage: Triage,
        shaded: bool,
        plain: bool,
        learnt: Learnt | None = None,
    ) -> None:
        self.sample, self.triage = sample, triage
        if learnt is None:
            pixels = sample if np.isfinite(sample).all() else self._filler.fill(sample)
            if plain:
                model, allowed = least_squares(pixels, classes, shaded)[0], 0.0
            else:
                model, allowed = learn(pixels, classes.condensed(), shaded)
            learnt = Learnt(model, allowed, Uncertainty.calibrate(model, pixels))
        self.model, self.allowed, self.uncertainty = self.learnt = learnt
        self.plain = (shaded_mixtures if shaded else Hull)(self.model.spectra) if plain else None
        self.columns = columns(classes.members.shape[1])
        self.width = self.columns["brightness"].stop

    @cached_property
    def _filler(self) -> Filler:
        return Filler(self.sample, _RANK)

    def __call__(self, block: Block, index: np.ndarray) -> np.ndarray:
        kinds = self.triage(block)
        if (kinds == WHOLE).all():
            return self._layers(block)
        layers = np.full((len(block), self.width), np.nan)
        layers[kinds == WHOLE] = self._layers(block[kinds == WHOLE])
        if (kinds == GAPPY).any():
            gappy = with_nan(block[kinds == GAPPY])
            own = self._layers(gappy if self.plain else self._filler.fill(gappy))
            growth = np.isfinite(gappy).mean(axis=1) ** -0.5
            deviations = own[:, self.columns["uncertainty"]]
            np.minimum(deviations * growth[:, None], _VAGUEST, out=deviations)
            own[:, self.columns["residual"]] *= growth[:, None]
            layers[kinds == GAPPY] = own
        return layers

    def _layers(self, block: Block) -> np.ndarray:
        model, d = self.model, block.shape[1]
        if self.plain:
            weights, errors = self.plain.project(block)
            squares = errors + np.einsum("ij,ij->i", weights @ model.plain_gram, weights)
            scales = model.scales(errors)
        else:
            both, squares = coordinates(
                block, np.zeros(d), np.vstack([model.filters, model.spectra])
            )
            filtered, products = np.hsplit(both, 2)
            weights, least, _ = model.fit(filtered, products, squares)
            scales, errors = model.scales(least), model.errors(weights, products, squares)
        k = model.classes.shape[1]
        layers = np.empty((len(block), self.width))
        brightness = weights @ np.ones((len(model.spectra), 1))
        weights /= np.maximum(brightness, 1e-300)
        if len(unlit := np.flatnonzero(brightness == 0)):  # only noise: give it the nearest mixture
            weights[unlit] = Hull(model.spectra).weights(block[unlit])
        layers[:, k + 1 : -2] = abundances = weights @ model.classes
        layers[:, k] = misfits = np.sqrt(np.maximum(errors - self.allowed, 0) / (squares + 1e-300))
        layers[:, -2], layers[:, -1] = np.sqrt(errors / d), brightness[:, 0] if model.shading else 1
        deviations = self.uncertainty(abundances, scales / (brightness[:, 0] ** 2 + 1e-18))
        # Whatever the model does not explain of a pixel could be any material.
        far = np.flatnonzero(misfits > UNEXPLAINED)
        deviations[far] += misfits[far, None] - UNEXPLAINED
        np.minimum(deviations, _VAGUEST, out=layers[:, :k])
        return layers

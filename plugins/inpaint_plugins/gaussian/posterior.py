"""A sky's distribution in the holes, given the pixels around them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from inpaint_core import Field
from inpaint_core.seeds import digest
from inpaint_plugins.gaussian.check import ModelCheck
from inpaint_plugins.gaussian.kriging import Kriging
from inpaint_core.recent import Recent
from inpaint_plugins.gaussian.model import Model
from inpaint_plugins.gaussian.settings import SkySettings
from inpaint_plugins.gaussian.trend import fit_trend
from inpaint_plugins.sky.pixels import pixels_of

LARGEST_REMEMBERED_MAP = 300_000
_recent: Recent["_Shared"] = Recent(4)


class _Shared:
    """What all maps with one model and mask have in common."""

    def __init__(self, model: Model, missing: np.ndarray) -> None:
        self.model, self.missing = model, missing

    @cached_property
    def check(self) -> ModelCheck:
        return ModelCheck(self.model, self.missing)

    @cached_property
    def kriging(self) -> Kriging:
        return Kriging(self.model, self.missing)


def _shared(model: Model, missing: np.ndarray, user: type) -> _Shared:
    """``user`` keeps one method from looking fast in a study because another ran before it."""
    if missing.size > LARGEST_REMEMBERED_MAP:
        return _Shared(model, missing)
    key = digest(user, model.spectra, model.noise, *model.pixels.key, missing)
    return _recent.get(key, lambda: _Shared(model, missing.copy()))


class _Part(NamedTuple):
    """Channels that are filled together: T, Q and U, or any other one alone."""

    channels: slice
    shared: _Shared


class Posterior:
    def __init__(self, settings: SkySettings, field: Field, missing: np.ndarray) -> None:
        self.shape, self.user = field.data.shape, type(settings)
        pixels = pixels_of(field)
        data, missing = (array.reshape(field.channels, -1) for array in (field.data, missing))
        spectra, noise = settings.spectra(field, pixels), settings.noise_variance(field, missing)
        varies = [_varies(row, holes) for row, holes in zip(data, missing, strict=True)]
        polarized = field.channels == 3 and (all(varies) or (spectra is not None and any(varies)))

        self.trends = [
            fit_trend(pixels, row, holes) if c == 0 or not polarized else 0.0
            for c, (row, holes) in enumerate(zip(data, missing, strict=True))
        ]
        self.residual = data.copy()
        for row, trend in zip(self.residual, self.trends, strict=True):
            row -= trend
        self.residual[missing] = 0

        self.parts = []
        singles = [slice(c, c + 1) for c in range(field.channels)]
        for channels in [slice(3)] if polarized else singles:
            residual, holes = self.residual[channels], missing[channels]
            # A constant map has no spectrum to estimate, and is its own best guess under any.
            is_constant = not any(varies[channels]) and (spectra is None or not settings.is_draw)
            if is_constant or not holes.any():
                continue
            if spectra is None:
                from inpaint_plugins.gaussian.estimate import estimate_model

                shared = _Shared(estimate_model(pixels, residual, holes, noise[channels]), holes)
            else:
                model = Model(spectra if polarized else spectra[:1], noise[channels], pixels)
                shared = _shared(model, holes, self.user)
                shared.check.verify(residual)
            self.parts.append(_Part(channels, shared))

    def fill(self, rng: Generator | None = None) -> np.ndarray:
        """A draw or, without ``rng``, the mean."""
        filled = np.zeros(self.residual.shape)
        for channels, shared in self.parts:
            filled[channels] = shared.kriging.fill(self.residual[channels], rng)
        for row, trend in zip(filled, self.trends, strict=True):
            row += trend
        return filled.reshape(self.shape)

    def simulate(self, rng: Generator) -> np.ndarray:
        """A fresh sky of the same model, with its noise, that knows nothing of the data."""
        sky = np.zeros(self.residual.shape)
        for channels, unconstrained in self._unconstrained:
            sky[channels] = unconstrained.kriging.fill(sky[channels], rng)
        return sky.reshape(self.shape)

    @cached_property
    def _unconstrained(self) -> list[_Part]:
        return [
            _Part(channels, _shared(shared.model, np.ones_like(shared.missing), self.user))
            for channels, shared in self.parts
        ]


def _varies(values: np.ndarray, missing: np.ndarray) -> bool:
    return bool(np.any(values != values[missing.argmin()], where=~missing))

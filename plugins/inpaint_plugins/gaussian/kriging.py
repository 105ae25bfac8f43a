"""The conditional mean and draws of a zero-mean Gaussian sky under one mask.

Local kriging F (`Vecchia`) fills the holes directly, but misses what distant pixels say. That is
added by `Refinement` or, for T, Q and U on a large whole sky, by `BModeCleaning`.

A draw is s + mean(d - s) for a fresh sky s. On large temperature maps it is mean(d) + s - F(s),
which needs no iteration, if F's squared error, which this adds to the variance, is small.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from inpaint_plugins.gaussian import refinement
from inpaint_plugins.gaussian.bmodes import BModeCleaning, cleaning_for
from inpaint_plugins.gaussian.model import Model
from inpaint_plugins.gaussian.refinement import Refinement, pixels_to_solve
from inpaint_plugins.gaussian.schedule import DENSE_ENTRIES, reaches_for
from inpaint_plugins.gaussian.vecchia import Vecchia

LARGEST_EXCESS_VARIANCE = 0.04


class Kriging:
    """``estimated_from`` is the data, if the model's spectra are only an estimate."""

    def __init__(
        self, model: Model, missing: np.ndarray, refine: bool,
        estimated_from: np.ndarray | None = None,
    ) -> None:  # fmt: skip
        # The local fill of a tiny map is one dense solve, and so already exact.
        self.has_harmonics = missing.size > DENSE_ENTRIES and model.harmonics is not None
        refine = refine and self.has_harmonics
        cleaning = cleaning_for(model, missing) if refine else None
        if cleaning and estimated_from is not None:
            model = replace(model, spectra=cleaning.measure(estimated_from))
        self.model, self.missing = model, missing
        self.is_small = missing.size <= refinement.SMALL_MAP
        self.local = Vecchia(model, missing, ~missing, reaches_for(model))
        self.correction: Refinement | BModeCleaning | None = None
        if cleaning and not self.is_small:
            self.correction = cleaning
        elif refine and (solved := pixels_to_solve(model, missing)).any():
            self.correction = Refinement(model, missing, self.local, solved)

    def mean(self, data: np.ndarray) -> np.ndarray:
        return self.correction.mean(data) if self.correction else self.local.fill(data)

    def sampler(self, data: np.ndarray) -> Callable[[Generator], np.ndarray]:
        if not self.has_harmonics:
            return lambda rng: self.local.fill(data, rng)
        # However small F's error in Q and U, it is large beside the B modes on large scales.
        mean = None if self.is_small or len(data) == 3 else self.mean(data)
        if mean is not None and self._local_error(data, mean) ** 2 > LARGEST_EXCESS_VARIANCE:
            mean = None

        def draw(rng: Generator) -> np.ndarray:
            sky = self.simulate(rng)
            if mean is None:
                return sky + self.mean(data - sky)
            sky -= self.local.fill(sky)
            sky += mean
            return sky

        return draw

    def simulate(self, rng: Generator) -> np.ndarray:
        """A fresh sky, with noise, that knows nothing of the data."""
        if not self.has_harmonics:
            return self._unconstrained.fill(np.zeros(self.missing.shape), rng)
        return self.model.simulate(rng)

    @cached_property
    def _unconstrained(self) -> Vecchia:
        everything = np.ones_like(self.missing)
        return Vecchia(self.model, everything, ~everything, reaches_for(self.model))

    def _local_error(self, data: np.ndarray, mean: np.ndarray) -> float:
        if not isinstance(self.correction, Refinement):
            return 0.0
        probe = self.correction.probe
        return probe.rms(probe.read(mean) - probe.read(self.local.fill(data)))

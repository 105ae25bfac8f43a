"""The conditional mean and draws of a zero-mean Gaussian sky under one mask.

Local kriging F (`Vecchia`) fills the holes directly, but misses what distant pixels say. With the
exact covariance C = S + N, a few conjugate-gradient steps on C a = d over the known pixels leave a
small residual r, and the mean is S a + F(r): F errs only on r.

A draw is s + mean(d - s) for a fresh sky s. On large maps it is mean(d) + s - F(s), which needs no
iteration, provided that F's squared error, which this adds to the variance, is small.
"""

import warnings
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.random import Generator

from inpaint_core import InpaintNotice
from inpaint_plugins.gaussian.model import Model
from inpaint_plugins.gaussian.schedule import (
    DENSE_ENTRIES,
    FILLING,
    POLARIZED_FILLING,
    PRECONDITIONING,
    near_holes,
)
from inpaint_plugins.gaussian.vecchia import Vecchia

TOLERANCE, DELICATE_TOLERANCE = 0.06, 0.025
"""The error of the mean at which to stop, in posterior sigmas."""
FAST_RATE, SLOWEST_RATE, DELICATE_RATE = 0.2, 0.6, 0.9
LARGEST_RESIDUAL = {1: 0.05, 3: 0.012}
"""By the number of channels: the large scales of Q and U are the last to settle."""
MOST_ITERATIONS, MOST_SMALL_ITERATIONS = 120, 600
LARGEST_EXCESS_VARIANCE = 0.04
SMALL_MAP = 50_000
LARGEST_REFINED = 12_000_000
"""Known pixels near holes, times channels squared; the preconditioner takes 250 bytes for each."""


class Kriging:
    def __init__(self, model: Model, missing: np.ndarray, refine: bool) -> None:
        self.model, self.missing = model, missing
        self.reaches = FILLING if model.channels == 1 else POLARIZED_FILLING
        self.local = Vecchia(model, missing, ~missing, self.reaches)
        # The local fill of a tiny map is one dense solve, and so already exact.
        self.harmonics = model.harmonics if missing.size > DENSE_ENTRIES else None
        self.preconditioner = None
        if refine and self.harmonics:
            self.solved = ~missing & (
                missing.size <= SMALL_MAP or near_holes(model.pixels, missing)
            )
            if np.count_nonzero(self.solved) * model.channels <= LARGEST_REFINED:
                nothing = np.zeros_like(missing)
                self.preconditioner = Vecchia(model, self.solved, nothing, PRECONDITIONING)
            elif model.channels == 3:
                message = "at this size Q and U are filled locally, which adds B modes below l = 80"
                warnings.warn(message, InpaintNotice, stacklevel=2)

    def mean(self, data: np.ndarray) -> np.ndarray:
        mean = self.local.fill(data)
        if self.preconditioner and not self._refine(data, mean):
            message = "the exact solve does not converge for this model; using local kriging alone"
            warnings.warn(message, InpaintNotice, stacklevel=2)
            return self.local.fill(data)
        return mean

    def sampler(self, data: np.ndarray) -> Callable[[Generator], np.ndarray]:
        if not self.harmonics:
            return lambda rng: self.local.fill(data, rng)
        # However small F's error in Q and U, it is large beside the B modes on large scales.
        is_polarized = len(data) == 3 and self.preconditioner
        mean = None if data.size <= SMALL_MAP or is_polarized else self.mean(data)
        if mean is not None and self.preconditioner:
            excess = (self._rms(mean - self.local.fill(data)) / self._posterior_sigma) ** 2
            mean = mean if excess.max() <= LARGEST_EXCESS_VARIANCE else None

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
        if not self.harmonics:
            return self._unconstrained.fill(np.zeros(self.missing.shape), rng)
        sky = self.harmonics.simulate(rng)
        if self.model.noise.any():
            sky += np.sqrt(self.model.noise) * rng.standard_normal(sky.shape, np.float32)
        return sky

    @cached_property
    def _unconstrained(self) -> Vecchia:
        everything = np.ones_like(self.missing)
        return Vecchia(self.model, everything, ~everything, self.reaches)

    @cached_property
    def _posterior_sigma(self) -> np.ndarray:
        """Each channel's rms over its holes, from one local draw around zero."""
        return self._rms(self.local.fill(np.zeros(self.missing.shape), np.random.default_rng(0)))

    def _rms(self, maps: np.ndarray) -> np.ndarray:
        holes = (row[lost] for row, lost in zip(maps, self.missing, strict=True))
        return np.sqrt([values @ values / len(values) for values in holes if len(values)])

    @cached_property
    def _usual_first_rate(self) -> float:
        """Known from a simulation, it spares small maps under one mask a third of the work."""
        if self.missing.size > SMALL_MAP:
            return SLOWEST_RATE
        descent = _Descent(self, self.simulate(np.random.default_rng(0)))
        descent.step()
        return descent.turn()

    def _refine(self, data: np.ndarray, mean: np.ndarray) -> bool:
        """Correct ``mean``, which starts as F(data), in place; False if that does not converge."""
        # At low resolution polarization has a few slow modes that matter, and steps cost little.
        is_delicate = len(data) == 3 and data.size <= SMALL_MAP
        tolerance = (DELICATE_TOLERANCE if is_delicate else TOLERANCE) * self._posterior_sigma
        descent = _Descent(self, data)
        for iteration in range(
            MOST_SMALL_ITERATIONS if data.size <= SMALL_MAP else MOST_ITERATIONS
        ):
            if descent.energy <= 0:
                return True
            change = descent.step()
            change -= self.local.fill(change)
            mean += change
            # If the steps go on shrinking at some rate, rate / (1 - rate) of this one is to come.
            enough = (tolerance / (tolerance + self._rms(change))).min()
            if iteration == 0 and self._usual_first_rate <= min(enough, FAST_RATE):
                return True
            # A slow descent slows down further, so its rate counts only once it has come far.
            rate = min(descent.turn(), DELICATE_RATE if is_delicate else SLOWEST_RATE)
            if rate <= enough and (
                rate <= FAST_RATE or descent.left <= LARGEST_RESIDUAL[len(data)]
            ):
                return True
        return False


class _Descent:
    """Preconditioned conjugate gradients on C a = d, which keeps C a instead of a."""

    def __init__(self, kriging: Kriging, data: np.ndarray) -> None:
        assert kriging.harmonics and kriging.preconditioner
        self.times_sky, self.noise = kriging.harmonics.times_covariance, kriging.model.variance
        self.precondition, self.solved = kriging.preconditioner.times_precision, kriging.solved
        self.residual = data * self.solved
        self.direction = self.precondition(self.residual)
        self.energy = self.first_energy = np.vdot(self.residual, self.direction)

    @property
    def left(self) -> float:
        """The whitened residual, as a share of the whitened data."""
        return float(np.sqrt(abs(self.energy / self.first_energy)))

    def step(self) -> np.ndarray:
        """What this step adds to C a, at all pixels."""
        response = self.times_sky(self.direction) + self.noise * self.direction
        response *= self.energy / np.vdot(self.direction, response)
        self.residual -= response * self.solved
        return response

    def turn(self) -> float:
        """Take the next direction, and return the factor by which the residual has shrunk."""
        whitened = self.precondition(self.residual)
        previous, self.energy = self.energy, np.vdot(self.residual, whitened)
        self.direction = whitened + self.energy / previous * self.direction
        return float(np.sqrt(abs(self.energy / previous)))

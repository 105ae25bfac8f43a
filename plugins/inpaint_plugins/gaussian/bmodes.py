"""The conditional mean of T, Q and U on a whole sky, without E leaking into B.

Telling E from B takes distant pixels, which local kriging does not see. So the holes are filled
under a model with as much B as E on large scales, where local kriging is right. The true inverse
covariance exceeds that model's by a term D in the low B multipoles alone. With x that fill and
L L^T its posterior covariance, the true mean is x + L u, where (1 + L^T D L) u = -L^T D x.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from inpaint_core import InpaintError
from inpaint_plugins.gaussian.model import Model
from inpaint_plugins.gaussian.schedule import reaches_for
from inpaint_plugins.gaussian.vecchia import Vecchia
from inpaint_plugins.sky.harmonics import RingHarmonics, harmonics_of

KNEE = 0.6
"""The multipole, times the pixel size, above which local kriging tells E from B by itself."""
TAIL, ALIASED = 1.8, 4.5
LEAST_B_SHARE = 1e-3
"""Of the usual E power. Less would cost ever more steps and change next to nothing."""
LEFT_PER_MODE = 0.15
"""The squared residual at which to stop, for each missing B mode below the knee."""
MOST_STEPS = 1000
USELESS_NOISE, UNEVEN_NOISE = 100, 1.5
"""As multiples of the median variance: that of one pixel, and the mean of the others."""


def cleaning_for(model: Model, missing: np.ndarray) -> "BModeCleaning | None":
    """None unless the map is T, Q and U on a whole sky, with noise that one level describes."""
    if model.channels != 3 or (areas := model.pixels.areas) is None:
        return None
    if model.noise.shape[1] > 1:
        variance = model.variance
        usual = np.array([[np.median(v[~m])] for v, m in zip(variance, missing, strict=True)])
        useless = variance > np.maximum(USELESS_NOISE * usual, model.sky_variance[:, None])
        missing = missing | useless
        # The mean does not depend on the noise in the holes.
        model = replace(model, noise=np.where(missing, usual, variance))
        b = model.spectra[2, 2 : int(KNEE / model.pixels.spacing) + 3].min() / np.mean(areas)
        if b + model.noise[1:].mean() > UNEVEN_NOISE * (b + usual[1:].mean()):
            return None
    return BModeCleaning(model, missing, areas)


class BModeCleaning:
    """Spectra that it keeps include the noise, and start at l = 2."""

    def __init__(self, model: Model, missing: np.ndarray, areas: np.ndarray | float) -> None:
        pixels, spectra = model.pixels, model.spectra
        self.model, self.areas, self.knee = model, areas, KNEE / pixels.spacing
        ell = np.arange(spectra.shape[1])
        # Power that the pixels cannot resolve comes back on large scales, much as noise does.
        unresolved = (2 * ell + 1) / (4 * np.pi) * (ell * pixels.spacing > ALIASED)
        aliased = spectra[1:3].mean(axis=0) @ unresolved
        self.noise = float(np.mean((model.variance[1:] + aliased) * areas))
        self.e, b = spectra[1:3, 2:] + self.noise
        self.least_b = LEAST_B_SHARE * np.minimum(self.e, np.median(self.e[: int(self.knee) + 1]))
        self.b = np.maximum(b, self.least_b)
        # Flat to the fourth order, so that what is left of the difference is local.
        self.taper = np.exp(-((ell[2:] / self.knee) ** 4))
        self.local_b = 1 / (1 / self.b - self._surplus_for(self.b))
        self._assume(self.b)
        self.local = Vecchia(self._with_b(self.local_b), missing, ~missing, reaches_for(model))
        self.tolerance = self.knee * np.sqrt(LEFT_PER_MODE * missing.mean())

    def measure(self, data: np.ndarray) -> np.ndarray:
        """The spectra with the large-scale BB that ``data`` show, which is assumed from then on.

        An estimate from small clusters of pixels is only an upper limit to it. So assume too
        little instead, and compare the B modes that remain with those of a simulation.
        """
        ell = np.arange(len(self.b)) + 2
        trial = np.clip(np.interp(self.knee, ell, self.b), self.least_b, self.b)
        simulation = self._assume(trial)
        ours, simulated = (
            self.surplus.b_power(self.mean(maps) * self.areas)[2:]
            for maps in (data, simulation.simulate(np.random.default_rng(0)))
        )
        starts = np.unique(np.rint(3 * 1.5 ** np.arange(30) - 3).astype(int))
        starts = starts[starts < 0.8 * len(ours)]
        ratios = np.add.reduceat(ours, starts) / np.add.reduceat(simulated, starts)
        centres = 2 + (starts + np.append(starts[1:], len(ours)) - 1) / 2
        b = trial * np.exp(np.interp(np.log(ell), np.log(centres), np.log(ratios)))
        return self._assume(np.maximum(b, np.maximum(self.least_b, self.noise))).spectra

    def _surplus_for(self, b: np.ndarray) -> np.ndarray:
        return self.taper * np.maximum(1 / b - 1 / self.e, 0)

    def _assume(self, b: np.ndarray) -> Model:
        """Set D for this much B below the knee, and return the model that `mean` then solves."""
        spectra = np.zeros_like(self.model.spectra)
        spectra[2, 2:] = self._surplus_for(b)
        surplus = harmonics_of(spectra[:, : int(TAIL * self.knee) + 3], self.model.pixels)
        assert isinstance(surplus, RingHarmonics)
        self.surplus = surplus
        return self._with_b(1 / (1 / self.local_b + spectra[2, 2:]))

    def _with_b(self, b: np.ndarray) -> Model:
        spectra = self.model.spectra.copy()
        spectra[2, 2:] = np.maximum(b - self.noise, 0)
        return replace(self.model, spectra=spectra)

    def mean(self, data: np.ndarray) -> np.ndarray:
        mean = self.local.fill(data)
        pull = self._pull(mean)
        operator = LinearOperator(
            (len(pull),) * 2, lambda u: u + self._pull(self.local.times_root(u)), dtype=float
        )
        u, has_failed = cg(operator, pull, rtol=1e-7, atol=self.tolerance, maxiter=MOST_STEPS)
        if has_failed:
            raise InpaintError("the solve for B modes does not converge; check BB and noise_rms")
        mean -= self.local.times_root(u)
        return mean

    def _pull(self, maps: np.ndarray) -> np.ndarray:
        """L^T D maps."""
        gradient = self.surplus.times_covariance(maps * self.areas)
        gradient *= self.areas
        return self.local.times_root_transposed(gradient)

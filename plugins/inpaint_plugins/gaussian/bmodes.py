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
from inpaint_plugins.sky.harmonics import harmonics_of

KNEE = 0.6
"""The multipole, times the pixel size, above which local kriging tells E from B by itself."""
TAIL, ALIASED = 1.8, 4.5
LEAST_B_SHARE = 1e-3
"""Of the usual E power. Less would cost ever more steps and change next to nothing."""
LEFT_PER_MODE = 0.15
"""The squared residual at which to stop, for each missing B mode below the knee."""
MOST_STEPS = 1000


class BModeCleaning:
    def __init__(self, model: Model, missing: np.ndarray, areas: np.ndarray | float) -> None:
        pixels, spectra = model.pixels, model.spectra.copy()
        self.areas, knee = areas, KNEE / pixels.spacing
        ell = np.arange(spectra.shape[1])
        # Power that the pixels cannot resolve comes back on large scales, much as noise does.
        unresolved = (2 * ell + 1) / (4 * np.pi) * (ell * pixels.spacing > ALIASED)
        aliased = spectra[1:3].mean(axis=0) @ unresolved
        noise = float(np.mean((model.variance[1:] + aliased) * areas))
        e, b = spectra[1:3, 2:] + noise
        b = np.maximum(b, LEAST_B_SHARE * np.minimum(e, np.median(e[: int(knee) + 1])))
        # Flat to the fourth order, so that what is left of the difference is local.
        taper = np.exp(-((ell[2:] / knee) ** 4))
        surplus = np.zeros_like(spectra)
        surplus[2, 2:] = taper * np.maximum(1 / b - 1 / e, 0)
        spectra[2, 2:] = 1 / (1 / b - surplus[2, 2:]) - noise

        self.local = Vecchia(replace(model, spectra=spectra), missing, ~missing, reaches_for(model))
        self.surplus = harmonics_of(surplus[:, : int(TAIL * knee) + 3], pixels)
        self.tolerance = knee * np.sqrt(LEFT_PER_MODE * missing.mean())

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
        assert self.surplus
        gradient = self.surplus.times_covariance(maps * self.areas)
        gradient *= self.areas
        return self.local.times_root_transposed(gradient)

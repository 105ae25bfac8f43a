"""Corrects local kriging F with the exact covariance C = S + N.

Conjugate-gradient steps on C a = d, over known pixels, leave a small residual r. The mean is then
S a + F(r), so that F errs only on r.
"""

import warnings
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, repeat

import numpy as np

from inpaint_core import InpaintNotice
from inpaint_plugins.gaussian.model import Model
from inpaint_plugins.gaussian.schedule import NEAR_PIXELS, PRECONDITIONING, distances, near_holes
from inpaint_plugins.gaussian.vecchia import Vecchia
from inpaint_plugins.sky.pixels import CELL_BITS

SETTLED = {1: 0.018, 3: 0.0035}
"""By the number of channels: the mean's movement over the latter half of the steps, in posterior
sigmas, times the root of the share of the residual that is left. It leaves about 0.05 sigma."""
SMALL_MAP = 50_000
"""Up to so many values, steps cost little, and all known pixels are solved for."""
MOST_STEPS, MOST_WORK = (200, 2000), 2e8
"""Within the first range, a solve may take this many steps times values."""
TRIAL_SKIES, TRIAL_ERROR = 4, 0.07
MOST_NEAR_PIXELS = {1: 100_000, 3: 1_000_000}
MOST_GRADED_PIXELS = {1: 4_000_000, 3: 1_000_000}
"""By the number of channels. The preconditioner takes 250 bytes a pixel, or 2250 with Q and U."""
GRADED_STEPS = 8
PROBED_PIXELS, PROBING_DRAWS = 20_000, 8


def pixels_to_solve(model: Model, missing: np.ndarray) -> np.ndarray:
    """The known entries near holes or, if those are too many, the ones that large holes need.

    F is all but exact in small holes. Large ones get every pixel at their rim and, farther out,
    those of ever coarser lattices.
    """
    if missing.size <= SMALL_MAP:
        return ~missing
    pixels, channels = model.pixels, model.channels
    solved = ~missing & near_holes(pixels, missing)
    if np.count_nonzero(solved) <= channels * MOST_NEAR_PIXELS[channels]:
        return solved
    has_known = pixels.cells_with(~np.logical_or.reduce(missing)[None])
    reach = NEAR_PIXELS + GRADED_STEPS * (2.0 ** np.arange(pixels.top_level + 1) - 1)
    for bits in range(CELL_BITS, pixels.top_level + 2):
        squares = pixels.cells(pixels.cell_members, bits)
        is_deep = ~np.isin(squares, squares[has_known])
        finest = np.searchsorted(reach * pixels.spacing, distances(pixels, is_deep))
        solved = ~missing & (pixels.levels >= finest.astype(np.int8)[pixels.small_cells])
        if np.count_nonzero(solved) <= channels * MOST_GRADED_PIXELS[channels]:
            break
    return solved


class Probe:
    """Reads a sample of the holes, each in units of its own posterior sigma."""

    def __init__(self, missing: np.ndarray, local: Vecchia) -> None:
        rng, nothing = np.random.default_rng(0), np.zeros(missing.shape)
        holes = [np.flatnonzero(row) for row in missing]
        holes = [rng.choice(i, PROBED_PIXELS) if len(i) > PROBED_PIXELS else i for i in holes]
        self.channels = np.repeat(np.arange(len(holes)), list(map(len, holes)))
        self.index = self.channels, np.concatenate(holes)
        squares = sum(local.fill(nothing, rng)[self.index] ** 2 for _ in range(PROBING_DRAWS))
        # With two fewer in the divisor, the inverse variance is unbiased.
        self.sigma = np.sqrt(squares / (PROBING_DRAWS - 2))

    def read(self, maps: np.ndarray) -> np.ndarray:
        return maps[self.index] / self.sigma

    def rms(self, reading: np.ndarray) -> float:
        """In the channel where it is largest."""
        counts = np.maximum(np.bincount(self.channels), 1)
        return float(np.sqrt(np.max(np.bincount(self.channels, reading**2) / counts)))


class Refinement:
    def __init__(
        self, model: Model, missing: np.ndarray, local: Vecchia, solved: np.ndarray
    ) -> None:
        self.model, self.missing, self.local, self.solved = model, missing, local, solved
        self.preconditioner = Vecchia(model, solved, np.zeros_like(solved), PRECONDITIONING)

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.missing, self.local)

    def mean(self, data: np.ndarray) -> np.ndarray:
        if self.enough_steps is None:
            return self._settle(data)[0]
        return next(islice(self._means(data), self.enough_steps, None))[0]

    @cached_property
    def enough_steps(self) -> int | None:
        """Found on simulations for small temperature patches, which come by the hundred."""
        model = self.model
        if self.missing.size > SMALL_MAP or model.channels == 3 or not model.pixels.is_flat:
            return None
        skies = (model.simulate(np.random.default_rng(seed)) for seed in range(TRIAL_SKIES))
        trials = [self._settle(sky)[1] for sky in skies]
        if not all(trials):
            return None
        squares = np.zeros(max(map(len, trials)))
        for readings in trials:
            squares[: len(readings)] += [self.probe.rms(r - readings[-1]) ** 2 for r in readings]
        return int(np.flatnonzero(squares > TRIAL_SKIES * TRIAL_ERROR**2).max(initial=-1)) + 1

    def _settle(self, data: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The mean once it has stopped moving, and the probe's readings on the way there."""
        most = int(np.clip(MOST_WORK / data.size, *MOST_STEPS))
        readings = []
        for step, (mean, left) in enumerate(islice(self._means(data), most + 1)):
            readings.append(now := self.probe.read(mean))
            # Single steps say little: the error stalls and even grows on its way down.
            moves = (self.probe.rms(now - then) for then in readings[min(step // 2, step - 2) :])
            if step > 1 and all(move * np.sqrt(left) <= SETTLED[len(data)] for move in moves):
                return mean, readings
        message = "the exact solve does not converge for this model; using local kriging alone"
        warnings.warn(message, InpaintNotice, stacklevel=2)
        return self.local.fill(data), []

    def _means(self, data: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        """One array after 0, 1, 2... steps, and the share of the residual that the step met."""
        model, precondition = self.model, self.preconditioner.times_precision
        assert model.harmonics
        mean = self.local.fill(data)
        yield mean, 1.0
        residual = data * self.solved
        direction = precondition(residual)
        energy = first_energy = np.vdot(residual, direction)
        while energy > 0:
            # What the step adds to C a, at all pixels.
            change = model.harmonics.times_covariance(direction)
            change += model.variance * direction
            change *= energy / np.vdot(direction, change)
            mean += change
            mean -= self.local.fill(change)
            yield mean, float(np.sqrt(energy / first_energy))
            np.subtract(residual, change, out=residual, where=self.solved)
            del change
            whitened = precondition(residual)
            previous, energy = energy, np.vdot(residual, whitened)
            direction *= energy / previous
            direction += whitened
            del whitened
        yield from repeat((mean, 0.0))

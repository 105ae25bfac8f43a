"""The conditional mean and draws of a Gaussian sky, by a block Vecchia approximation.

p(holes | known) is the product over blocks of p(block | known, earlier blocks). Each factor is
replaced by the exact conditional on the nearby entries that `Schedule` picks. No iteration is
involved, and the weights depend on the mask and the model alone, so a further draw is one sweep.
"""

from collections.abc import Callable, Iterator

import numpy as np
import psutil
from numpy.random import Generator

from inpaint_core import InpaintError
from inpaint_plugins.gaussian import kernels
from inpaint_plugins.gaussian.model import Model
from inpaint_plugins.gaussian.schedule import Blocks, Schedule
from inpaint_plugins.native import map_threads, thread_count

BYTES_PER_WEIGHT_ROW = 400
MEMORY_SHARE = 0.6

Step = tuple[Blocks, np.ndarray]


class Kriging:
    """Fills ``missing``, of shape ``(channels, pixels)``, in any map of zero mean."""

    def __init__(self, model: Model, missing: np.ndarray) -> None:
        self.model, self.missing = model, missing
        size = BYTES_PER_WEIGHT_ROW * model.channels * np.count_nonzero(missing)
        # Weights that would not fit in memory are computed again for every draw.
        fits = size < MEMORY_SHARE * psutil.virtual_memory().available
        self._stored = list(self._steps()) if fits else None

    def fill(self, data: np.ndarray, rng: Generator | None = None) -> np.ndarray:
        """``data`` with a draw in its holes or, without ``rng``, the conditional mean."""
        values = data.T.flatten()
        for blocks, weights in self._stored or self._steps():
            count = len(blocks.entries) - blocks.given.sum()
            random = rng.standard_normal(count) if rng else np.zeros(count)
            kernels.sweep(values, *blocks, weights, random)
        return values.reshape(-1, len(data)).T

    def _steps(self) -> Iterator[Step]:
        _ = self.model.noise_floor  # computed once, before the threads ask for it
        batch = 16 * thread_count()
        for tasks in Schedule(self.model.pixels, self.missing).tasks():
            for start in range(0, len(tasks), batch):
                yield from map_threads(self._solve, tasks[start : start + batch])

    def _solve(self, task: Callable[[], Blocks]) -> Step:
        model, pixels, blocks = self.model, self.model.pixels, task()
        sizes, given = np.diff(blocks.starts), blocks.given
        weights = np.empty((sizes * (sizes + 1) - given * (given + 1)).sum() // 2, np.float32)
        points = pixels.points(blocks.entries // model.channels)
        noise = model.noise_at(blocks.entries)
        sky = (model.table, pixels.diameter, pixels.is_flat)
        if not kernels.solve(*blocks, points, noise, *sky, weights):
            raise InpaintError("the sky model gives no valid covariance; check its spectra")
        compact = blocks.entries.astype(np.uint32 if self.missing.size < 2**32 else np.int64)
        return blocks._replace(entries=compact), weights

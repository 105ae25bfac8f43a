"""A block Vecchia approximation to a Gaussian sky.

p(targets | known) is the product over blocks of p(block | known, earlier blocks). Each factor is
replaced by the exact conditional on the nearby entries that `Schedule` picks. The weights depend
on the mask and the model alone, so that a further map costs one pass over them.
"""

from collections.abc import Callable, Iterator

import numpy as np
import psutil
from numpy.random import Generator

from inpaint_core import InpaintError
from inpaint_plugins.gaussian import kernels
from inpaint_plugins.gaussian.model import Model
from inpaint_plugins.gaussian.schedule import Blocks, Reach, Schedule
from inpaint_plugins.native import map_threads, thread_count

MEMORY_SHARE = 0.6

Step = tuple[Blocks, np.ndarray]


class Vecchia:
    """``targets`` and ``known`` are boolean, and they and all maps are ``(channels, pixels)``."""

    def __init__(
        self, model: Model, targets: np.ndarray, known: np.ndarray, reaches: tuple[Reach, ...]
    ) -> None:
        self.model, self.schedule = model, Schedule(model.pixels, targets, known, reaches)
        self._stored: list[Step] | None = None
        self._fits = True

    def fill(self, data: np.ndarray, rng: Generator | None = None) -> np.ndarray:
        """``data`` with a draw in its targets or, without ``rng``, their conditional mean."""
        values = data.T.flatten()
        for blocks, weights in self._steps():
            count = len(blocks.entries) - blocks.given.sum() if rng else 0
            random = rng.standard_normal(count) if rng else np.empty(0)
            kernels.sweep(values, *blocks, weights, random)
        return values.reshape(-1, len(data)).T

    def times_precision(self, data: np.ndarray) -> np.ndarray:
        """The inverse covariance of the targets, when nothing is known, times ``data``."""
        values, out = data.T.ravel(), np.zeros(data.size)
        for blocks, weights in self._steps():
            kernels.precision(values, *blocks, weights, out)
        return out.reshape(-1, len(data)).T

    def _steps(self) -> Iterator[Step]:
        """Computed on the first pass and kept, or on every pass if they do not fit in memory."""
        if self._stored is not None:
            yield from self._stored
            return
        _ = self.model.variance  # computed once, before the threads ask for it
        room, batch = MEMORY_SHARE * psutil.virtual_memory().available, 16 * thread_count()
        kept: list[Step] = []
        for tasks in self.schedule.tasks():
            for start in range(0, len(tasks), batch):
                steps = map_threads(self._solve, tasks[start : start + batch])
                room -= sum(blocks.entries.nbytes + weights.nbytes for blocks, weights in steps)
                self._fits &= room > 0
                kept = kept + steps if self._fits else []
                yield from steps
        self._stored = kept if self._fits else None

    def _solve(self, task: Callable[[], Blocks]) -> Step:
        model, pixels, blocks = self.model, self.model.pixels, task()
        sizes, given = np.diff(blocks.starts), blocks.given
        weights = np.empty((sizes * (sizes + 1) - given * (given + 1)).sum() // 2, np.float32)
        points = pixels.points(blocks.entries // model.channels)
        noise = model.noise_at(blocks.entries)
        sky = (model.table, pixels.diameter, pixels.is_flat)
        if not kernels.solve(*blocks, points, noise, *sky, weights):
            raise InpaintError("the sky model gives no valid covariance; check its spectra")
        compact = blocks.entries.astype(np.uint32 if pixels.size < 2**30 else np.int64)
        return blocks._replace(entries=compact), weights

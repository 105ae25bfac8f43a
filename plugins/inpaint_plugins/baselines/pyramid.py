"""A smooth fill in time proportional to the number of pixels."""

import numpy as np
from numpy.random import Generator

from inpaint_core import Field, Inpainter

SWEEPS = 6


class PyramidInpainter(Inpainter):
    """Fills a half-size copy first, enlarges it into the holes and smooths them.

    A quick approximation to `diffusion`, and the first fill that `pcnn` corrects.
    """

    def halo(self, field: Field) -> int:
        return 64 if field.is_image else 8

    def fill(self, field: Field, missing: np.ndarray, rng: Generator) -> np.ndarray:
        return pyramid_fill(field.data, ~missing)


def pyramid_fill(data: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Fill each ``data[i]`` where ``weight``, the known share of a pixel, is below one."""
    weight = weight.astype(data.dtype)
    axes = [axis for axis in range(1, data.ndim) if data.shape[axis] > 1]
    if not axes or weight.all():
        return data
    known = data * weight
    sums, counts = known, weight
    for axis in axes:
        sums, counts = _sum_pairs(sums, axis), _sum_pairs(counts, axis)
    # Half a coarse pixel of data is enough to trust it fully.
    trust = np.minimum(counts / 2 ** (len(axes) - 1), 1)
    filled = pyramid_fill(sums / np.where(counts > 0, counts, 1), trust)
    for axis in axes:
        filled = filled.repeat(2, axis)
    free = 1 - weight
    filled = known + free * filled[tuple(map(slice, data.shape))]
    free /= 2 * len(axes) + 1
    for _ in range(SWEEPS):
        filled = known + free * _sum_with_neighbours(filled, axes)
    return filled


def _along(axis: int, part: slice) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, part)


def _sum_pairs(array: np.ndarray, axis: int) -> np.ndarray:
    sums = array[_along(axis, slice(0, None, 2))].copy()
    sums[_along(axis, slice(array.shape[axis] // 2))] += array[_along(axis, slice(1, None, 2))]
    return sums


def _sum_with_neighbours(array: np.ndarray, axes: list[int]) -> np.ndarray:
    """Each value plus its neighbours; beyond the edge, the edge repeats."""
    total = array.copy()
    for axis in axes:
        lower, upper = _along(axis, slice(-1)), _along(axis, slice(1, None))
        total[lower] += array[upper]
        total[upper] += array[lower]
        for edge in (_along(axis, slice(1)), _along(axis, slice(-1, None))):
            total[edge] += array[edge]
    return total

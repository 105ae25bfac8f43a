"""The harmonic fill."""

import numpy as np
from numpy.random import Generator

from inpaint_core import Field, Inpainter


class DiffusionInpainter(Inpainter):
    """Solves Laplace's equation in the holes: each value is the mean of its neighbours."""

    def fill(self, field: Field, missing: np.ndarray, rng: Generator) -> np.ndarray:
        from scipy import sparse
        from scipy.sparse.linalg import spsolve

        laplacian = sparse.csr_array((1, 1))
        for n in field.pixel_shape:
            step = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(n - 1, n))
            laplacian = sparse.kronsum(step.T @ step, laplacian, format="csr")
        filled = field.data.reshape(field.channels, -1)
        for values, holes in zip(filled, missing.reshape(filled.shape), strict=True):
            if holes.any():
                rows = laplacian[holes]
                values[holes] = spsolve(rows[:, holes], -rows @ values)
        return filled.reshape(missing.shape)

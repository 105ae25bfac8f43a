"""The constant fill."""

import numpy as np
from numpy.random import Generator

from inpaint_core import Field, Inpainter


def known_mean(data: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Each channel's mean over its known entries, shaped to broadcast against ``data``."""
    return data.mean(axis=tuple(range(1, data.ndim)), where=~missing, keepdims=True)


class MeanInpainter(Inpainter):
    """Fills each channel with the mean of its known values, on any geometry."""

    spherical = True

    def fill(self, field: Field, missing: np.ndarray, rng: Generator) -> np.ndarray:
        return np.broadcast_to(known_mean(field.data, missing), field.data.shape)

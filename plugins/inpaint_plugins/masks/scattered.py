"""Masks that lose each pixel or entry independently."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from inpaint_core import Field, MaskGenerator, option


@dataclass(frozen=True)
class RandomMask(MaskGenerator):
    """Each pixel is lost, with all its channels, with the same probability."""

    coverage: float = option(0.5, "The probability of being missing", low=0, high=1)

    def generate(self, field: Field, rng: Generator) -> np.ndarray:
        return rng.random(field.pixel_shape) < self.coverage


@dataclass(frozen=True)
class EntriesMask(RandomMask):
    """Each channel of each pixel is lost on its own, which is far easier than `random`."""

    def generate(self, field: Field, rng: Generator) -> np.ndarray:
        return rng.random(field.data.shape) < self.coverage

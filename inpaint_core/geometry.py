"""Where a field's pixels lie."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from inpaint_core.errors import InpaintError


@dataclass(frozen=True)
class Grid:
    """A plain array of pixels: an image, a volume or a tensor."""


@dataclass(frozen=True)
class FlatSky:
    """A patch of sky small enough to be flat, with square pixels. It does not wrap around."""

    pixel_arcmin: float

    def __post_init__(self) -> None:
        if not 0 < self.pixel_arcmin < math.inf:
            raise InpaintError(f"pixel_arcmin must be positive, not {self.pixel_arcmin}")

    @property
    def pixel_radians(self) -> float:
        return math.radians(self.pixel_arcmin / 60)


@dataclass(frozen=True, eq=False)
class Car:
    """A rectangular sky map, as pixell holds it, placed by an astropy WCS."""

    wcs: Any


@dataclass(frozen=True, eq=False)
class Healpix:
    """A HEALPix sphere. A partial sky lists the ``pixels`` it holds, in the data's order."""

    nside: int
    nest: bool = False
    pixels: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.nest and self.nside & (self.nside - 1):
            raise InpaintError(f"a NESTED map needs a power of two as nside, not {self.nside}")

    @property
    def size(self) -> int:
        return 12 * self.nside**2 if self.pixels is None else len(self.pixels)


Geometry = Grid | FlatSky | Car | Healpix

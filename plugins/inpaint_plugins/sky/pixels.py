"""One view of flat, CAR and HEALPix pixels: points in space, on nested square lattices."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from inpaint_core import Car, Field, FlatSky, Healpix, NotApplicable

CELL_BITS = 3
CHUNK = 1 << 20


class Pixels(ABC):
    """Pixels are numbered as in the flattened data. Each has a face, and (y, x) within it.

    Lattice j holds the pixels whose y and x are multiples of 2^j.
    """

    is_flat = False

    def __init__(self, size: int, face_shape: tuple[int, ...], spacing: float, key: tuple) -> None:
        self.size, self.face_shape, self.spacing, self.key = size, face_shape, spacing, key
        self.top_level = (max(face_shape) - 1).bit_length()

    @abstractmethod
    def points(self, index: np.ndarray) -> np.ndarray:
        """Positions ``(n, 3)``: on the unit sphere or, for a flat patch, in radians."""

    def points_in_chunks(
        self, index: np.ndarray | None = None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Parts of ``index``, or of all pixels, and their `points`, to bound the memory."""
        count = self.size if index is None else len(index)
        for start in range(0, count, CHUNK):
            part = slice(start, min(start + CHUNK, count))
            yield part, self.points(np.r_[part] if index is None else index[part])

    def coordinates(self, index: np.ndarray) -> tuple[np.ndarray | int, np.ndarray, np.ndarray]:
        """The face, y and x."""
        return 0, *np.divmod(index, self.face_shape[1])

    @property
    def diameter(self) -> float:
        """No two points are farther apart than this."""
        return 2.0

    @property
    def areas(self) -> np.ndarray | float | None:
        """The pixels' solid angles if they cover the whole sphere, and otherwise None."""
        return None

    def cells(self, index: np.ndarray, bits: int) -> np.ndarray:
        """Numbers the squares of 2^bits pixels; the lowest two bits are their checker colour."""
        face, y, x = self.coordinates(index)
        y, x = y >> bits, x >> bits
        rows, columns = ((n >> bits + 1) + 1 for n in self.face_shape)
        return 4 * ((face * rows + (y >> 1)) * columns + (x >> 1)) + 2 * ((y ^ x) & 1) + (y & 1)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        levels, cells = np.empty(self.size, np.int8), np.empty(self.size, np.int32)
        for start in range(0, self.size, CHUNK):
            index = np.arange(start, min(start + CHUNK, self.size))
            _, y, x = self.coordinates(index)
            bits = y | x | 1 << self.top_level
            levels[start : start + CHUNK] = np.bitwise_count((bits & -bits) - 1)
            cells[start : start + CHUNK] = self.cells(index, CELL_BITS)
        is_used = np.zeros(cells.max() + 1, bool)
        is_used[cells] = True
        return levels, (np.cumsum(is_used, dtype=np.int32) - 1)[cells]

    @property
    def levels(self) -> np.ndarray:
        """For every pixel, the coarsest lattice that it is on."""
        return self._tables[0]

    @property
    def small_cells(self) -> np.ndarray:
        """For every pixel, its cell of 8x8. They are numbered from zero without gaps."""
        return self._tables[1]

    @cached_property
    def cell_members(self) -> np.ndarray:
        """One pixel of each small cell."""
        members = np.empty(self.small_cells.max() + 1, np.int64)
        members[self.small_cells] = np.arange(self.size)
        return members

    def cells_with(self, chosen: np.ndarray) -> np.ndarray:
        """For each small cell, whether it has any of the entries ``chosen``, (channels, pixels)."""
        found = np.zeros(len(self.cell_members), bool)
        found[self.small_cells[chosen.any(axis=0)]] = True
        return found


class FlatPixels(Pixels):
    is_flat = True

    def __init__(self, shape: tuple[int, ...], geometry: FlatSky) -> None:
        super().__init__(math.prod(shape), shape, geometry.pixel_radians, (shape, geometry))

    def points(self, index: np.ndarray) -> np.ndarray:
        points = np.zeros((len(index), 3))
        _, points[:, 0], points[:, 1] = self.coordinates(index)
        return points * self.spacing

    @property
    def diameter(self) -> float:
        return self.spacing * math.hypot(*self.face_shape)


class CarPixels(Pixels):
    def __init__(self, shape: tuple[int, ...], geometry: Car) -> None:
        self.wcs = geometry.wcs
        key = (shape, self.wcs.to_header_string())
        super().__init__(math.prod(shape), shape, geometry.pixel_radians, key)

    def points(self, index: np.ndarray) -> np.ndarray:
        from pixell import enmap

        _, y, x = self.coordinates(index)
        dec, ra = enmap.pix2sky(self.face_shape, self.wcs, [y, x], safe=False)
        if not np.isfinite(dec + ra).all():
            raise NotApplicable("the map has pixels that its WCS places nowhere on the sky")
        return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=1)

    @property
    def diameter(self) -> float:
        return min(2.0, 1.5 * self.spacing * math.hypot(*self.face_shape))

    @property
    def areas(self) -> np.ndarray | None:
        if not (layout := self.rings()):
            return None
        theta, columns = layout[0]["theta"], self.face_shape[1]
        gap = max(theta.min(), np.pi - theta.max())
        if layout[0]["nphi"][0] > columns or gap > 1.01 * np.abs(np.diff(theta)).max(initial=0):
            return None
        poles = (0, np.pi) if theta[0] < theta[-1] else (np.pi, 0)
        edges = np.r_[poles[0], (theta[1:] + theta[:-1]) / 2, poles[1]]
        return np.repeat(2 * np.pi / columns * np.abs(np.diff(np.cos(edges))), columns)

    def rings(self) -> tuple[dict[str, np.ndarray], np.ndarray] | None:
        """The rows as whole ducc0 rings and each pixel's place in those, if they are rings."""
        rows, columns = self.face_shape
        corners = np.arange(rows)[:, None] * columns + [0, min(1, columns - 1), columns - 1]
        x, y, z = self.points(corners.ravel()).reshape(rows, 3, 3).T
        longitude = (x + 1j * y)[:, np.abs(z[0]).argmin()]
        step = np.angle(longitude[1] / longitude[0])
        around = round(2 * np.pi / abs(step)) if step else 0
        is_regular = around >= columns and abs(around * abs(step) / (2 * np.pi) - 1) < 1e-8
        if not is_regular or np.ptp(z, axis=0).max() > 1e-12:
            return None
        rings = {
            "theta": np.arctan2(np.hypot(x[0], y[0]), z[0]),
            "nphi": np.full(rows, around, np.uint64),
            "phi0": np.full(rows, np.angle(longitude[0])),
            "ringstart": np.arange(rows, dtype=np.uint64) * around,
        }
        places = np.arange(columns) * int(np.sign(step)) % around
        return rings, (np.arange(rows)[:, None] * around + places).ravel()


class HealpixPixels(Pixels):
    def __init__(self, geometry: Healpix) -> None:
        self.geometry, nside = geometry, geometry.nside
        key = (nside, geometry.nest, geometry.pixels)
        super().__init__(geometry.size, (nside, nside), geometry.pixel_radians, key)

    @property
    def areas(self) -> float | None:
        return 4 * np.pi / self.size if self.size == 12 * self.geometry.nside**2 else None

    def points(self, index: np.ndarray) -> np.ndarray:
        return self.geometry.base().pix2vec(self.geometry.numbers(index))

    def coordinates(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        x, y, face = self.geometry.base().pix2xyf(self.geometry.numbers(index)).T
        return face, y, x


def pixels_of(field: Field) -> Pixels:
    match field.geometry:
        case FlatSky():
            return FlatPixels(field.pixel_shape, field.geometry)
        case Car():
            return CarPixels(field.pixel_shape, field.geometry)
        case Healpix():
            return HealpixPixels(field.geometry)
    raise NotApplicable("needs a sky map")

"""Masks made of drawn shapes, on the last two axes of a grid."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from inpaint_core import Field, MaskGenerator, NotApplicable, option

LONGEST_STROKE = 128


def _plane_shape(field: Field) -> tuple[int, int]:
    if len(field.pixel_shape) < 2:
        raise NotApplicable("needs a rectangular grid")
    return field.pixel_shape[-2], field.pixel_shape[-1]


@dataclass(frozen=True)
class IrregularMask(MaskGenerator):
    """Random lines, discs and arcs of ellipses. Each slice of a volume gets its own."""

    coverage: float = option(0.1, "The share of pixels to lose, met exactly", low=0, high=0.95)
    width: int = option(7, "The widest stroke and the largest disc radius, in pixels", low=1)

    def generate(self, field: Field, rng: Generator) -> np.ndarray:
        mask = np.zeros(field.pixel_shape, bool)
        for plane in mask.reshape(-1, *_plane_shape(field)):
            wanted = round(self.coverage * plane.size)
            reach = min(LONGEST_STROKE, max(plane.shape))
            while wanted:
                rows, columns = self._shape(reach, rng)
                rows = rows + rng.integers(plane.shape[0])
                columns = columns + rng.integers(plane.shape[1])
                inside = (rows >= 0) & (rows < len(plane)) & (columns >= 0)
                inside &= columns < plane.shape[1]
                rows, columns = rows[inside], columns[inside]
                # The last shape is cut short to meet the coverage.
                new = np.flatnonzero(~plane[rows, columns])[:wanted]
                plane[rows[new], columns[new]] = True
                wanted -= len(new)
        return mask

    def _shape(self, reach: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        """The pixels of one shape, relative to its centre."""
        import cv2

        half = reach // 2 + self.width
        canvas = np.zeros((2 * half + 1, 2 * half + 1), np.uint8)
        width = int(rng.integers(math.ceil(0.4 * self.width), self.width + 1))
        kind = rng.choice(["line", "disc", "ellipse"])
        if kind == "disc":
            cv2.circle(canvas, (half, half), width, 1, cv2.FILLED)
        else:
            axes = rng.integers(1, reach // 2 + 2, 2).tolist()
            angle, start, sweep = rng.uniform(0, 360), rng.uniform(0, 360), rng.uniform(30, 240)
            if kind == "line":
                axes[1], start, sweep = 0, 0, 180
            # OpenCV's strokes come out one pixel wider than asked.
            thickness = max(width - 1, 1)
            cv2.ellipse(canvas, (half, half), axes, angle, start, start + sweep, 1, thickness)
        rows, columns = np.divmod(np.flatnonzero(canvas.view(bool)), len(canvas))
        return rows - half, columns - half


@dataclass(frozen=True)
class CircleMask(MaskGenerator):
    """One disc at the centre of the image."""

    radius: float = option(15.0, "In pixels", low=1)

    def generate(self, field: Field, rng: Generator) -> np.ndarray:
        height, width = _plane_shape(field)
        rows, columns = np.ogrid[:height, :width]
        disc = np.hypot(rows - (height - 1) / 2, columns - (width - 1) / 2) <= self.radius
        if disc.all():
            raise NotApplicable(f"covers all of a {height}x{width} image")
        return np.broadcast_to(disc, field.pixel_shape).copy()


@dataclass(frozen=True)
class BlocksMask(MaskGenerator):
    """Random cells of a square grid, or cubes in a volume, as after lost packets."""

    coverage: float = option(0.1, "The share of blocks to lose", low=0, high=1)
    size: int = option(16, "The side of a block, in pixels", low=1)

    def generate(self, field: Field, rng: Generator) -> np.ndarray:
        _plane_shape(field)
        cells = np.zeros([math.ceil(n / self.size) for n in field.pixel_shape], bool)
        if cells.size == 1:
            raise NotApplicable(f"needs an image larger than one block of {self.size} pixels")
        lost = max(1, round(self.coverage * cells.size))
        cells.flat[rng.choice(cells.size, lost, replace=False)] = True
        return cells[np.ix_(*(np.arange(n) // self.size for n in field.pixel_shape))]

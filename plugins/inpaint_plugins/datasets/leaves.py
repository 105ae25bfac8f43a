"""Dead-leaves images: overlapping shapes whose sizes follow the power law of natural scenes."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from inpaint_core import Dataset, Field, option
from inpaint_plugins.datasets.bundled import PHOTOS, photo

OVERSAMPLING = 2
LEAVES_PER_PIXEL = 0.005


@cache
def _training_photos() -> list[np.ndarray]:
    return [np.moveaxis(photo(name).data, 0, -1).astype(np.float32) for name in PHOTOS["train"]]


@dataclass(frozen=True)
class DeadLeaves(Dataset):
    """Ellipses, boxes, bars and stripes, with colours and textures from the training photos."""

    size: int = option(256, "Pixels on a side", low=16, high=4096)

    self_contained = True

    def sample(self, index: int, rng: Generator) -> Field:
        import cv2

        side = OVERSAMPLING * self.size
        photos = _training_photos()
        palette = rng.choice([p for p in range(len(photos)) if photos[p].shape[-1] == 3])
        colours = rng.choice(photos[palette].reshape(-1, 3), 256)
        canvas = np.full((side, side, 3), colours[0])
        count = int(LEAVES_PER_PIXEL * self.size**2 * rng.uniform(0.2, 1))
        radii = np.minimum(rng.uniform(7, 28) * rng.random(count) ** -0.6, 200)
        # Large leaves lie mostly behind, or the last few would hide all the others.
        radii = radii[np.argsort(-radii * rng.lognormal(0, 1.5, count))]
        upright = rng.normal(0, 0.05)
        for radius in radii.astype(int):
            angle = (
                upright + np.pi / 2 * rng.integers(2) if rng.random() < 0.5 else rng.normal(0, 9)
            )
            centre = rng.integers(side, size=2)
            # In real scenes a detail mostly shares its surroundings' hue.
            below, novelty = canvas[tuple(centre)], rng.random() ** 2
            colour = novelty * rng.choice(colours) + (1 - novelty) * below * rng.lognormal(0, 0.25)
            leaf, paint = _leaf(radius, angle, np.clip(colour, 5, 245), rng)
            corner = centre - radius
            target = tuple(slice(max(c, 0), min(c + len(leaf), side)) for c in corner)
            source = tuple(
                slice(t.start - c, t.stop - c) for t, c in zip(target, corner, strict=True)
            )
            np.copyto(canvas[target], paint[source], where=leaf[source][..., None])
        blurred = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.3, 1.6))
        image = cv2.resize(blurred, (self.size, self.size), interpolation=cv2.INTER_AREA)
        image = image + rng.normal(0, rng.uniform(0, 1.5), (self.size, self.size, 1))
        pixels = np.clip(np.rint(image), 0, 255).astype(np.uint8)
        return Field.grid(
            pixels, channel_axis=-1, kind="photo", value_range=(0, 255), name=f"leaves {index}"
        )


def _leaf(
    radius: int, angle: float, colour: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A square stencil and the paint that goes through it."""
    y, x = np.ogrid[-radius:radius, -radius:radius]
    along = ((x * np.cos(angle) + y * np.sin(angle)) / radius).astype(np.float32)
    across = ((y * np.cos(angle) - x * np.sin(angle)) / radius).astype(np.float32)
    thinness = np.exp(rng.uniform(0, 3) if rng.random() < 0.4 else rng.uniform(0, 0.7))
    if rng.random() < 0.5:
        stencil = np.hypot(along, across * thinness) < 1
    else:
        stencil = np.maximum(abs(along), abs(across) * thinness) < 0.7
    shade = rng.normal(0, 0.15) * along + rng.normal(0, 0.15) * across**2
    if rng.random() < 0.15:
        phase = along * radius * 2 * np.pi / rng.uniform(6, 40)
        shade = shade + rng.uniform(0.05, 0.5) * np.tanh(3 * np.sin(phase) + rng.normal())
    paint = colour * (1 + shade[..., None])
    photos = _training_photos()
    source = photos[rng.integers(len(photos))]
    if rng.random() < 0.7 and 2 * radius <= min(source.shape[:2]):
        top, left = (rng.integers(n - 2 * radius + 1) for n in source.shape[:2])
        texture = source[top : top + 2 * radius, left : left + 2 * radius]
        paint = paint + rng.uniform(0.1, 1) * (texture - texture.mean(axis=(0, 1)))
    return stencil, paint

"""The covariance of a patch about which nothing else is known."""

from itertools import combinations

import numpy as np

ROUGHNESS, NUGGET, GRAIN = 1.3, 0.002, 0.8
LARGEST_CORRELATION = 0.99


def spatial_prior(sides: tuple[int, ...], is_grainy: bool) -> np.ndarray:
    """A powered exponential, scaled so that neighbouring pixels differ by a variance of about one.

    The grainy one falls off within a pixel, and so takes part of each known value for noise.
    """
    places = np.indices(sides).reshape(len(sides), -1)
    distance = np.linalg.norm(places[:, :, None] - places[:, None], axis=0)
    length, power = (GRAIN, 1) if is_grainy else (2.0 * max(sides), ROUGHNESS)
    covariance = np.exp(-((distance / length) ** power)) * length**power / 2
    return covariance + NUGGET * np.eye(len(covariance))


def channel_correlation(image: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """How the channels' details go together, from differences of known neighbours."""
    steps, usable = [], []
    for axis in range(1, image.ndim):
        values, known = np.moveaxis(image, axis, -1), np.moveaxis(~missing, axis, -1)
        for gap in (1, 2):
            steps.append((values[..., gap:] - values[..., :-gap]).reshape(len(image), -1))
            usable.append((known[..., gap:] & known[..., :-gap]).reshape(len(image), -1))
    differences, known = np.hstack(steps).astype(float), np.hstack(usable)
    correlation = np.eye(len(image))
    for a, b in combinations(range(len(image)), 2):
        x, y = (differences[c, known[a] & known[b]] for c in (a, b))
        # Few pairs say little.
        trust = len(x) / (len(x) + 3) * LARGEST_CORRELATION
        correlation[a, b] = correlation[b, a] = trust * (x @ y) / (np.sqrt((x @ x) * (y @ y)) or 1)
    values, vectors = np.linalg.eigh(correlation)
    return vectors * np.maximum(values, 1 - LARGEST_CORRELATION) @ vectors.T

"""The monopole and dipole, which a sky model says nothing about."""

import numpy as np

from inpaint_plugins.sky.pixels import Pixels

FITTED_PIXELS = 200_000
# A dipole is not fitted along directions in which the known pixels hardly spread, or in which
# the holes reach far beyond them.
LEAST_SPREAD, FARTHEST_HOLE = 0.15, 6.0


def fit_trend(pixels: Pixels, values: np.ndarray, missing: np.ndarray) -> np.ndarray | float:
    """The known pixels' mean and, on a curved sky, their dipole, at every pixel."""
    if pixels.is_flat:
        return float(values.mean(where=~missing))
    known, holes = (
        i[:: len(i) // FITTED_PIXELS + 1] for i in map(np.flatnonzero, (~missing, missing))
    )
    points = pixels.points(known)
    centre = points.mean(axis=0)
    variances, axes = np.linalg.eigh((points - centre).T @ (points - centre) / len(points))
    spread = np.sqrt(np.maximum(variances, 0))
    reach = np.abs((pixels.points(holes) - centre) @ axes).max(axis=0, initial=0)
    axes = axes[:, (spread > LEAST_SPREAD * spread.max() + 1e-9) & (reach < FARTHEST_HOLE * spread)]
    mean = values[known].mean()
    dipole = axes @ np.linalg.lstsq((points - centre) @ axes, values[known] - mean)[0]
    trend = np.empty(pixels.size)
    for part, positions in pixels.points_in_chunks():
        trend[part] = positions @ dipole + (mean - centre @ dipole)
    return trend

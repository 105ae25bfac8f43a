"""The smoothing that comes from averaging the sky over a pixel."""

import numpy as np
from scipy import special
from scipy.spatial.distance import pdist

from inpaint_core import Healpix
from inpaint_plugins.sky.pixels import HealpixPixels, Pixels

SUBPIXELS = 16
SAMPLED_PIXELS = 97


def pixel_window(pixels: Pixels, lmax: int) -> np.ndarray:
    """w_l, where w_l^2 is the mean of J_0((l + 1/2) distance) over pairs of points in a pixel."""
    y, x = np.divmod(np.arange(SUBPIXELS**2), SUBPIXELS)
    if isinstance(pixels, HealpixPixels):
        nside = pixels.geometry.nside
        # Even steps through the RING order sample all latitudes, and so all shapes, by area.
        sample = ((np.arange(SAMPLED_PIXELS) + 0.5) / SAMPLED_PIXELS * 12 * nside**2).astype(int)
        fine = Healpix(nside * SUBPIXELS).base()
        inside = [
            fine.pix2vec(fine.xyf2pix(np.c_[px * SUBPIXELS + x, py * SUBPIXELS + y, face + 0 * x]))
            for px, py, face in Healpix(nside).base().pix2xyf(sample)
        ]
    else:
        inside = [np.c_[x, y] * pixels.spacing / SUBPIXELS]
    # Points on a grid lie a little closer together than points spread over the whole pixel.
    distances = np.concatenate([pdist(points) for points in inside]) / np.sqrt(1 - SUBPIXELS**-2)
    counts, edges = np.histogram(distances, 400)
    centres = np.append((edges[1:] + edges[:-1]) / 2, 0)
    counts = np.append(counts, len(inside) * SUBPIXELS**2 / 2)  # each point with itself
    ell = np.arange(lmax + 1)
    squared = special.j0(np.outer(np.sqrt(ell * (ell + 1.0)), centres)) @ counts / counts.sum()
    return np.sqrt(np.maximum(squared, 0))

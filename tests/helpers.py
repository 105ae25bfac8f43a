import csv
from pathlib import Path

import numpy as np
from scipy import ndimage

from inpaint_core import Inpainter

IMAGE_METHODS = [
    "auto", "pcnn", "ica", "tensor", "nlbayes", "mean", "diffusion", "biharmonic", "pyramid",
    "telea", "fsr",
]  # fmt: skip


def smooth(shape, seed=0, low=0.0, high=1.0):
    """Random structure a few pixels wide, from ``low`` to ``high``."""
    values = ndimage.gaussian_filter(np.random.default_rng(seed).random(shape), 2)
    return low + (high - low) * (values - values.min()) / (np.ptp(values) or 1)


def block(shape, rows=slice(8, 14), columns=slice(10, 17)):
    holes = np.zeros(shape, bool)
    holes[rows, columns] = True
    return holes


def rms(values):
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))


def psnr(fill, truth):
    return 20 * np.log10(255 / rms(fill.astype(float) - truth))


def values(folder):
    with (Path(folder) / "summary.csv").open() as file:
        keys = ("dataset", "mask", "method", "metric")
        return {
            tuple(r[k] for k in keys): (r["value"], r["stderr"], r["n"])
            for r in csv.DictReader(file)
        }


class Constant(Inpainter):
    def __init__(self, level):
        self.level = level

    def fill(self, field, missing, rng):
        return np.full(missing.shape, self.level)

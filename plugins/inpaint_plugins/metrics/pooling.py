"""Summaries that pool all samples."""

from collections.abc import Sequence

import numpy as np

from inpaint_core import Summary


def standard_error(values: np.ndarray) -> np.ndarray:
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    return values.std(axis=0, ddof=1) / np.sqrt(len(values))


def ratio_of_means(top: np.ndarray, bottom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With its standard error, which allows for the two being paired."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = top.mean(axis=0) / bottom.mean(axis=0)
        return ratio, standard_error(top - ratio * bottom) / bottom.mean(axis=0)


def curve_beside_truth(measurements: Sequence[np.ndarray]) -> Summary:
    """From samples of (bins, the fill's curve, the truth's)."""
    bins, fill, truth = np.swapaxes(measurements, 0, 1)
    return Summary(fill.mean(axis=0), standard_error(fill - truth), bins[0], truth.mean(axis=0))

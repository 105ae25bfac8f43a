"""Chooses the form, calls the method and checks its answer."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from inpaint_core.errors import InpaintError, NotApplicable
from inpaint_core.field import Field
from inpaint_core.geometry import Healpix
from inpaint_core.interfaces import Filler, Inpainter
from inpaint_core.pieces.cutouts import fill_by_cutouts
from inpaint_core.pieces.tiles import LARGEST_TILE, fill_by_tiles
from inpaint_core.registry import spec_of


def prepare(method: Inpainter, field: Field, missing: np.ndarray) -> Filler:
    """A function that returns the values of the ``missing`` entries, in C order.

    ``field`` is zero where missing, and every channel has a known entry.
    """
    if isinstance(field.geometry, Healpix):
        if not method.spherical:
            return partial(fill_by_cutouts, partial(_fill_now, method), field, missing)
    elif method.planar and len(field.pixel_shape) != 2:
        return partial(_fill_by_slices, method, field, missing)
    elif missing.size > LARGEST_TILE and (halo := method.halo(field)):
        return partial(fill_by_tiles, partial(_fill_whole, method), halo, field, missing)
    return _prepare_whole(method, field, missing)


def _fill_now(method: Inpainter, field: Field, missing: np.ndarray, rng: Generator) -> np.ndarray:
    return prepare(method, field, missing)(rng)


def _fill_whole(method: Inpainter, field: Field, missing: np.ndarray, rng: Generator) -> np.ndarray:
    return _prepare_whole(method, field, missing)(rng)


def _prepare_whole(method: Inpainter, field: Field, missing: np.ndarray) -> Filler:
    own, holes = field.with_data(field.data.astype(float, order="C")), np.array(missing, order="C")
    if reason := method.why_not(own, holes):
        raise NotApplicable(f"{spec_of(method)} {reason}")
    filler = method.prepare(own, holes)

    def checked(rng: Generator) -> np.ndarray:
        answer = np.asarray(filler(rng))
        if answer.shape != missing.shape or answer.dtype.kind not in "biuf":
            raise InpaintError(
                f"{spec_of(method)} returned {answer.dtype} of shape {answer.shape}, "
                f"not real numbers of shape {missing.shape}"
            )
        values = answer[missing]
        if not np.isfinite(values).all():
            raise InpaintError(f"{spec_of(method)} left values that are not finite")
        return values

    return checked


def _fill_by_slices(
    method: Inpainter, field: Field, missing: np.ndarray, rng: Generator
) -> np.ndarray:
    shape = (field.channels, -1, *(1, *field.pixel_shape)[-2:])
    data, holes = field.data.reshape(shape), missing.reshape(shape)
    if (empty := holes.all(axis=(2, 3)).any(axis=0)).any():
        raise NotApplicable(
            f"{spec_of(method)} fills slice by slice, and slice {empty.argmax()} is wholly missing"
        )
    values: list[list[np.ndarray]] = [[] for _ in range(field.channels)]
    for z in np.flatnonzero(holes.any(axis=(0, 2, 3))):
        filled = _fill_now(method, replace(field, data=data[:, z]), holes[:, z], rng)
        ends = np.cumsum(holes[:, z].sum(axis=(1, 2)))
        for channel, part in zip(values, np.split(filled, ends[:-1]), strict=True):
            channel.append(part)
    return np.concatenate([part for channel in values for part in channel])

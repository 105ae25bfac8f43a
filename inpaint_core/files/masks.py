"""Mask files, however they were saved, as the entries of a field."""

from pathlib import Path

import numpy as np

from inpaint_core.containers import with_blanks
from inpaint_core.errors import InpaintError
from inpaint_core.field import Field
from inpaint_core.files.document import Document, Hints
from inpaint_core.files.formats import format_of, read_document
from inpaint_core.geometry import Car, Healpix

CHUNK = 1 << 22
LARGEST_DISAGREEMENT, MOST_HALF_TONES = 0.2, 0.3


def read_mask(
    path: Path, field: Field, *, marks_holes: bool, like: Document | None = None,
    columns: tuple[str, ...] = (), threshold: float | None = None, per_channel: bool = False,
) -> np.ndarray:  # fmt: skip
    """Booleans that broadcast to ``field.data``, True = missing.

    A value from ``threshold`` up, by default from the middle of the mask's range, is marked: as a
    hole or as kept. ``like`` is the file that the field came from.
    """
    document = read_document(path, _hints_for(path, field, columns))
    if like and like.frame and document.frame not in (None, like.frame):
        raise InpaintError(f"{path} is in {document.frame} coordinates but the map in {like.frame}")
    values = like.arrange(document) if like else document.field.data
    is_on_transparency = document.alpha is not None and np.ptp(document.alpha)
    if is_on_transparency or (document.field.kind == "photo" and not per_channel):
        values = _one_plane(values, document.alpha, path)
    if format_of(path) in ("png", "jpeg") and threshold is None:
        _check_two_toned(values, path)

    blank = with_blanks(values, np.array(False))
    usable = values[~blank] if blank.any() else values
    if threshold is None:
        threshold = _half_range(usable)
    holes = ((values >= threshold) == marks_holes) | blank
    source = document.field.geometry
    if isinstance(source, Healpix) and isinstance(field.geometry, Healpix):
        holes = np.stack(
            [_regrade(plane, source, field.geometry, not marks_holes) for plane in holes]
        )
    elif isinstance(source, Car) and isinstance(field.geometry, Car):
        _check_same_place(source, field.geometry, field.pixel_shape, path)
    elif format_of(path) in ("png", "jpeg") and like and format_of(like.path) == "fits":
        holes = holes[:, ::-1]  # viewers show a FITS image's first row at the bottom
    return _fitted(holes, field, path)


def read_map_like(path: Path, field: Field) -> np.ndarray:
    """A map of values, such as the noise's, with the same pixels as ``field`` and in its order."""
    other = read_document(path, _hints_for(path, field, (), is_mask=False)).field
    source, target = other.geometry, field.geometry
    if not (isinstance(source, Healpix) and isinstance(target, Healpix)):
        return other.data
    index = np.arange(target.size)
    places = source.positions(source.base().vec2pix(target.base().pix2vec(target.numbers(index))))
    if source.nside != target.nside or (places < 0).any():
        raise InpaintError(
            f"{path} (nside {source.nside}) lacks the map's pixels (nside {target.nside})"
        )
    return other.data[:, places]


def _hints_for(path: Path, field: Field, columns: tuple[str, ...], is_mask: bool = True) -> Hints:
    """A bare array is laid out as the data is."""
    geometry = field.geometry
    if isinstance(geometry, Healpix) and path.suffix.lower() == ".npy":
        return Hints(ordering="nested" if geometry.nest else "ring", is_mask=is_mask)
    is_volume = field.channels == 1 and len(field.pixel_shape) > 2
    return Hints("none" if is_volume else None, columns=columns, is_mask=is_mask)


def _half_range(values: np.ndarray) -> float:
    low, high = (float(extreme(values)) if values.size else 0.0 for extreme in (np.min, np.max))
    # A mask of one value marks everything, unless that value is zero.
    return (low + high) / 2 if low < high else high or 1.0


def _one_plane(colours: np.ndarray, alpha: np.ndarray | None, path: Path) -> np.ndarray:
    """The paint's strength: its opacity on transparency, else its brightest channel."""
    brightness = colours.max(axis=0, keepdims=True)
    if alpha is not None and alpha.min() < alpha.max():
        paint = brightness[0][alpha >= _half_range(alpha)]
        if float(paint.max()) - float(paint.min()) > np.iinfo(alpha.dtype).max / 4:
            raise InpaintError(
                f"{path} has both transparency and a picture; save it in black and white"
            )
        return alpha[None]
    threshold = _half_range(colours)
    marks = [mark for plane in colours if 0 < (mark := plane >= threshold).sum() < plane.size]
    if marks and (brightness >= threshold).all():
        raise InpaintError(f"{path} is painted in colour on white; save it in black and white")
    differing = max((np.count_nonzero(mark != marks[0]) for mark in marks), default=0)
    if marks and differing > LARGEST_DISAGREEMENT * np.count_nonzero(brightness >= threshold):
        raise InpaintError(
            f"{path} has several colours; if each masks its channel, add --per-channel"
        )
    return brightness


def _check_two_toned(values: np.ndarray, path: Path) -> None:
    low, high = float(values.min()), float(values.max())
    between = (values > low + (high - low) / 4) & (values < high - (high - low) / 4)
    if np.count_nonzero(between) > MOST_HALF_TONES * values.size:
        raise InpaintError(
            f"{path} is mostly grey, so it looks like no mask; give --threshold if it is"
        )


def _regrade(holes: np.ndarray, source: Healpix, target: Healpix, outside: bool) -> np.ndarray:
    """A pixel is a hole if any part of it is. ``outside`` applies off a partial mask."""
    if (source.nside, source.nest) == (
        target.nside,
        target.nest,
    ) and source.pixels is target.pixels:
        return holes

    def counterparts(index: np.ndarray, start: Healpix, end: Healpix) -> np.ndarray:
        return end.positions(end.base().vec2pix(start.base().pix2vec(start.numbers(index))))

    regraded = np.empty(target.size, bool)
    for first in range(0, target.size, CHUNK):
        found = counterparts(np.arange(first, min(first + CHUNK, target.size)), target, source)
        regraded[first : first + CHUNK] = np.where(found >= 0, holes[found], outside)
    for first in range(0, source.size if source.nside > target.nside else 0, CHUNK):
        found = counterparts(first + np.flatnonzero(holes[first : first + CHUNK]), source, target)
        regraded[found[found >= 0]] = True
    return regraded


def _check_same_place(mask: Car, data: Car, shape: tuple[int, ...], path: Path) -> None:
    places = np.array([[0.25, 0.25], [0.75, 0.6]]) * shape[::-1]
    there = mask.wcs.wcs_world2pix(data.wcs.wcs_pix2world(places, 0), 0)
    if np.nanmax(np.abs(there - places), initial=0) > 0.25:
        raise InpaintError(f"{path} has another WCS than the map; reproject it first")


def _fitted(holes: np.ndarray, field: Field, path: Path) -> np.ndarray:
    if len(holes) > 1 and (holes == holes[0]).all():
        holes = holes[:1]
    if field.is_sky and len(holes) in (2, 3) and field.channels != len(holes):
        # T's mask and P's; a map without Q and U takes the first, one without T the last.
        holes = holes[{1: [0], 2: [-1], 3: [0, 1, 1]}.get(field.channels, slice(None))]
    if holes.ndim == 3 and field.data.ndim > 3:
        holes = holes.reshape(len(holes), *[1] * (field.data.ndim - 3), *holes.shape[1:])
        fits = holes.shape[-2:] == field.pixel_shape[-2:]  # one picture for every slice
    else:
        fits = holes.shape[1:] == field.pixel_shape
    if not fits or len(holes) not in (1, field.channels):
        shapes = (a.shape[len(a) == 1 :] for a in (holes, field.data))
        raise InpaintError("the mask {} has shape {} but the data {}".format(path, *shapes))
    return holes

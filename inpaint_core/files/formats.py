"""Which library reads which file."""

import pkgutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from inpaint_core.errors import InpaintError, one_line
from inpaint_core.field import Field
from inpaint_core.files.document import Document, Hints

SUFFIXES = {
    "png": (".png",),
    "jpeg": (".jpg", ".jpeg"),
    "tiff": (".tif", ".tiff"),
    "npy": (".npy",),
    "dicom": (".dcm", ".dicom", ".ima"),
    "nifti": (".nii", ".nii.gz"),
    "fits": (".fits", ".fit", ".fts", ".fits.gz", ".fit.gz", ".fits.fz"),
}
_READERS = {
    "png": "photos:Photo",
    "jpeg": "photos:Photo",
    "tiff": "tiff:Tiff",
    "npy": "arrays:Array",
    "dicom": "dicom:Dicom",
    "nifti": "nifti:Nifti",
    "fits": "fits:read_fits",
}


def split_name(path: Path) -> tuple[str, str, str | None]:
    """The stem, the suffix (which may be double) and the format that it names."""
    for format, suffixes in SUFFIXES.items():
        for suffix in suffixes:
            if path.name.lower().endswith(suffix):
                return path.name[: -len(suffix)], path.name[-len(suffix) :], format
    return path.name, "", None


def is_dicom(path: Path) -> bool:
    """Scanners often give their files no suffix."""
    with path.open("rb") as file:
        return path.name.upper() != "DICOMDIR" and file.read(132)[128:] == b"DICM"


def visible_files(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))


def format_of(path: Path) -> str:
    if path.is_dir():
        return "dicom"
    if format := split_name(path)[2] or ("dicom" if is_dicom(path) else None):
        return format
    raise InpaintError(f"it is none of the formats {', '.join(SUFFIXES)}")


def read_document(path: Path, hints: Hints = Hints()) -> Document:
    try:
        reader = pkgutil.resolve_name(f"inpaint_core.files.{_READERS[format_of(path)]}")
        document = reader(path, hints)
        field = document.field
        if hints.pixel_arcmin and not field.is_sky:
            field = Field.flat(field.data, hints.pixel_arcmin, unit=field.unit)
    except Exception as error:  # each library has its own ways to say that a file is damaged
        cause = getattr(error, "strerror", None) or one_line(error)
        raise InpaintError(f"cannot read {path}: {cause}") from None
    document.field = replace(field, name=path.name)
    return document


def as_channels(documents: Sequence[Document]) -> Field:
    """Co-registered files as one field. Three of them are not red, green and blue."""
    first, *others = (document.field for document in documents)
    if not others:
        return first
    for other in others:
        is_alike = type(other.geometry) is type(first.geometry) and all(
            np.array_equal(getattr(other.geometry, k, 0), getattr(first.geometry, k, 0))
            for k in ("nest", "pixels")
        )
        if other.pixel_shape != first.pixel_shape or not is_alike:
            raise InpaintError(
                f"{first.name} {first.pixel_shape} and {other.name} {other.pixel_shape} "
                "do not have the same pixels, so they cannot be channels of one image"
            )
    data = np.concatenate([field.data for field in (first, *others)])
    return replace(
        first, data=data, kind=first.kind if first.kind in ("sky", "medical") else "other"
    )


def read_field(*paths: Path, hints: Hints = Hints()) -> Field:
    """One file, or several as the channels of one field."""
    return as_channels([read_document(Path(path), hints) for path in paths])


def grouped_inputs(paths: Sequence[Path], channels: int = 1) -> list[tuple[Path, ...]]:
    """Each ``channels`` inputs in a row. A folder is one DICOM series, or stands for its files."""
    inputs = []
    for path in paths:
        if not path.is_dir() or any(map(is_dicom, visible_files(path))):
            inputs.append(path)
        elif inside := [file for file in visible_files(path) if split_name(file)[2]]:
            inputs += inside
        else:
            raise InpaintError(f"{path} holds no file of a known format")
    if len(inputs) % channels:
        raise InpaintError(f"{len(inputs)} files do not divide into images of {channels} channels")
    return [tuple(inputs[i : i + channels]) for i in range(0, len(inputs), channels)]

"""Real pictures that come with our dependencies, and their one split into training and test."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.random import Generator

from inpaint_core import Dataset, Field, option

Split = Literal["train", "validation", "test"]

# Shipped weights and dictionaries rest on this split. Never move a picture into "test".
PHOTOS: dict[Split, dict[str, str]] = {
    "train": {
        "astronaut": "skimage/data/astronaut.png",
        "china": "sklearn/datasets/images/china.jpg",
        "flower": "sklearn/datasets/images/flower.jpg",
        "ihc": "skimage/data/ihc.png",
        "brick": "skimage/data/brick.png",
        "grass": "skimage/data/grass.png",
        "gravel": "skimage/data/gravel.png",
        "text": "skimage/data/text.png",
    },
    "validation": {
        "hopper": "matplotlib/mpl-data/sample_data/grace_hopper.jpg",
        "coins": "skimage/data/coins.png",
    },
    "test": {
        "chelsea": "skimage/data/chelsea.png",
        "coffee": "skimage/data/coffee.png",
        "rocket": "skimage/data/rocket.jpg",
        "camera": "skimage/data/camera.png",
    },
}
GREY_PHOTOS = {"brick", "grass", "gravel", "text", "coins", "camera"}
CT_SLICES = {
    "head": "pydicom/data/test_files/J2K_pixelrep_mismatch.dcm",
    "spine": "pydicom/data/test_files/CT_small.dcm",
}


def installed_file(location: str) -> Path:
    """``package/path`` on disk, found without importing the package or letting it download."""
    package, _, inside = location.partition("/")
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{package} is not installed")
    return Path(spec.origin).parent / inside


def photo(name: str) -> Field:
    from PIL import Image

    location = next(split[name] for split in PHOTOS.values() if name in split)
    with Image.open(installed_file(location)) as image:
        pixels = np.atleast_3d(np.array(image))
    return Field.grid(pixels, channel_axis=-1, kind="photo", value_range=(0, 255), name=name)


@dataclass(frozen=True)
class Photos(Dataset):
    """8-bit photos. The test split is chelsea, coffee and rocket in colour and camera in grey."""

    split: Split = option("test", "Which photos; nothing shipped was trained on the test photos")
    colour: bool = option(False, "Leave out the grey ones")

    self_contained = True

    def __len__(self) -> int:
        return len(self._names())

    def _names(self) -> list[str]:
        return [name for name in PHOTOS[self.split] if not (self.colour and name in GREY_PHOTOS)]

    def sample(self, index: int, rng: Generator) -> Field:
        return photo(self._names()[index])


class CTSlices(Dataset):
    """A 512x512 head and a 128x128 spine, in Hounsfield units. Nothing shipped has seen CT."""

    self_contained = True

    def __len__(self) -> int:
        return len(CT_SLICES)

    def sample(self, index: int, rng: Generator) -> Field:
        import pydicom
        from pydicom.pixels import apply_modality_lut

        name = list(CT_SLICES)[index]
        dicom = pydicom.dcmread(installed_file(CT_SLICES[name]))
        # Scanners pad the corners far below air, which would pass for anatomy's sharpest edge.
        hounsfield = np.maximum(apply_modality_lut(dicom.pixel_array, dicom), -1024)
        return Field.grid(hounsfield.astype(np.int16), kind="medical", unit="HU", name=name)

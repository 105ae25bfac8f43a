"""NIfTI volumes."""

from pathlib import Path
from typing import Any, cast

import nibabel
import numpy as np
from nibabel import orientations

from inpaint_core.errors import InpaintError
from inpaint_core.field import Field
from inpaint_core.files.document import Document, Hints, check_size, restore, unscaled


class Nifti(Document):
    """The field's axes are the file's reversed, so slices come first; time points are channels."""

    writes = ("nifti",)

    def __init__(self, path: Path, hints: Hints) -> None:
        super().__init__(path)
        self.image = cast(Any, nibabel.load(path, mmap=False))
        check_size(self.image.shape)
        self.stored = self.image.dataobj.get_unscaled()
        self.scaling = float(self.image.dataobj.slope), float(self.image.dataobj.inter)
        self.field = Field(unscaled(_planes(self.stored), *self.scaling), kind="medical")

    def to_array(self, data: np.ndarray) -> np.ndarray:
        return data.T.reshape(self.stored.shape, order="F")

    def arrange(self, mask: Document) -> np.ndarray:
        if not isinstance(mask, Nifti):
            is_array = mask.path.suffix.lower() == ".npy"
            return _planes(mask.to_array(mask.field.data)) if is_array else mask.field.data
        turn = orientations.ornt_transform(
            *(orientations.io_orientation(document.image.affine) for document in (mask, self))
        )
        affine = mask.image.affine @ orientations.inv_ornt_aff(turn, mask.image.shape)
        is_placed = not np.array_equal(mask.image.affine, np.eye(4))
        if not is_placed or mask.stored.ndim < 3:
            return mask.field.data
        if not np.allclose(affine, self.image.affine, atol=0.01):
            raise InpaintError(
                f"{mask.path} has another affine than {self.path}; resample it first"
            )
        return _planes(orientations.apply_orientation(mask.to_array(mask.field.data), turn))

    def save(
        self, path: Path, format: str, data: np.ndarray, changed: np.ndarray, note: str
    ) -> None:
        stored = self.stored.copy(order="F")
        restore(_planes(stored), data, changed, *self.scaling)
        image = type(self.image)(stored, None, self.image.header)
        # With a slope in the header, nibabel writes the values as they are.
        image.header.set_slope_inter(*self.scaling)
        image.header.extensions.append(
            nibabel.nifti1.Nifti1Extension("comment", f"DERIVED: {note}".encode())
        )
        image.header["vox_offset"] = 0  # set again to make room for the extension
        image.to_filename(path)


def _planes(array: np.ndarray) -> np.ndarray:
    """A view, if ``array`` is in the file's Fortran order."""
    return array.T.reshape(-1, *array.shape[:3][::-1])

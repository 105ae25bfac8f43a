"""Large files through the command."""

import tempfile
from pathlib import Path

import cv2
import nibabel
import numpy as np

from benchmarks.measure import COMMAND, header, row, run_command
from inpaint_core import Field, create
from inpaint_plugins.datasets.bundled import photo


def large_files() -> None:
    """A 24-megapixel photo with scratches, and a 512x512x200 CT volume, with `auto`."""
    header("file", "missing", "seconds", "MB")
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def fill(label: str, source: str, holes: np.ndarray) -> None:
            np.save(folder / "mask.npy", holes)
            options = ("-o", folder / f"out-{source}", "--holes", folder / "mask.npy", "--force")
            row(
                label,
                f"{holes.mean():.3%}",
                *run_command(*COMMAND, "fill", folder / source, *options),
            )

        image = np.pad(
            np.moveaxis(photo("coffee").data, 0, -1), ((0, 3600), (0, 5400), (0, 0)), "symmetric"
        )
        cv2.imwrite(str(folder / "photo.png"), image)
        for coverage in (1e-5, 0.002, 0.02):
            scratches = create("mask", "irregular", coverage=coverage, width=3)
            fill(
                "24-megapixel PNG", "photo.png", scratches.generate(Field(image[None, ..., 0]), rng)
            )

        head = create("dataset", "ct").sample(0, rng).data[0]
        volume = np.dstack([np.roll(head, z // 2, axis=0) for z in range(200)])
        nibabel.Nifti1Image(volume, np.eye(4)).to_filename(folder / "ct.nii")
        fill("512x512x200 NIfTI", "ct.nii", rng.random(volume.shape, np.float32) < 0.1)

"""The user's own mask."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from inpaint_core import Field, InpaintError, MaskGenerator, option


@dataclass(frozen=True)
class FileMask(MaskGenerator):
    """The same mask for every sample, read as `fill` reads --holes or --keep. Give one of them."""

    holes: Path | None = option(None, "A mask whose high values (white) are missing")
    keep: Path | None = option(None, "A mask whose high values (1) are known")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.holes is None) == (self.keep is None):
            raise InpaintError("write file[holes=PATH] or file[keep=PATH]")

    def generate(self, field: Field, rng: Generator) -> np.ndarray:
        from inpaint_core.files import read_mask

        return read_mask(self.holes or self.keep or Path(), field, marks_holes=self.keep is None)

"""PNG and JPEG."""

from pathlib import Path

import numpy as np
from PIL import ImageFile, JpegImagePlugin, PngImagePlugin

from inpaint_core.errors import InpaintError
from inpaint_core.field import Field
from inpaint_core.files.document import Hints, check_size, integer_range
from inpaint_core.files.raster import (
    ORIENTATION_TAG,
    PIXEL_CHUNKS,
    PNG_SIGNATURE,
    Raster,
    png_chunks,
)

BIT_DEPTH_BYTE = 24


class Photo(Raster):
    def __init__(self, path: Path, hints: Hints) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            is_png = file.read(len(PNG_SIGNATURE)) == PNG_SIGNATURE
        # The classes themselves, as `Image.open` refuses sizes that we accept.
        opener = PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile
        try:
            image = opener(path)
        except SyntaxError:
            raise InpaintError("it is neither a PNG nor a JPEG image") from None
        with image:
            check_size((image.height, image.width, 3))
            if is_png and getattr(image, "n_frames", 1) > 1:
                raise InpaintError("it is animated; save the frames as a TIFF stack")
            self.stored = self._png_pixels(image) if is_png else np.asarray(image)
            self.orientation = image.getexif().get(ORIENTATION_TAG, 1)
            self.is_cmyk = image.mode == "CMYK"
            kept = ("exif", "icc_profile", "dpi", *([] if is_png else ["xmp", "comment"]))
            self.info = {key: image.info[key] for key in kept if image.info.get(key)}
        planes = self.view(self.stored)
        if len(planes) in (2, 4) and not self.is_cmyk:
            planes, self.alpha = planes[:-1], planes[-1]
        self.field = Field(planes, kind="photo", value_range=integer_range(planes.dtype))

    def _png_pixels(self, image: ImageFile.ImageFile) -> np.ndarray:
        content = self.path.read_bytes()
        self.chunks = [bytes(c) for kind, c in png_chunks(content) if kind not in PIXEL_CHUNKS]
        if content[BIT_DEPTH_BYTE] == 16:  # Pillow would cut colour to 8 bits
            import imagecodecs

            return imagecodecs.png_decode(content)
        if image.mode == "P" or "transparency" in image.info:
            has_alpha = "transparency" in image.info
            return np.asarray(
                image.convert(("L" if image.mode in "1L" else "RGB") + "A" * has_alpha)
            )
        return np.asarray(image)

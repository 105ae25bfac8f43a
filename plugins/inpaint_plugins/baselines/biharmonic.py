"""scikit-image's biharmonic fill, as the peer to beat."""

import numpy as np
from numpy.random import Generator

from inpaint_core import Field, Inpainter
from inpaint_plugins.baselines.mean import known_mean


class BiharmonicInpainter(Inpainter):
    """`skimage.restoration.inpaint_biharmonic`: the fill that bends least, channel by channel."""

    def halo(self, field: Field) -> int:
        return 32 if field.is_image else 6

    def fill(self, field: Field, missing: np.ndarray, rng: Generator) -> np.ndarray:
        from skimage.restoration import inpaint_biharmonic

        mean = known_mean(field.data, missing)
        data = field.data - mean
        if (missing == missing[0]).all():
            return mean + inpaint_biharmonic(data, missing[0], channel_axis=0)
        planes = zip(data, missing, strict=True)
        return mean + np.stack([inpaint_biharmonic(p, m) if m.any() else p for p, m in planes])

"""The `pcnn` method."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.random import Generator

from inpaint_core import Field, Inpainter, option

SHIPPED = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class PCNNInpainter(Inpainter):
    """A partial-convolution U-Net that corrects the `pyramid` fill.

    Sky maps get the weights trained on CMB patches of 6.87' pixels, anything else those trained
    on photos. Colours are filled together; other channels, and a volume's slices, one by one.
    """

    weights: Path | None = option(None, "A file from `inpaint-bench train pcnn`")
    views: int = option(1, "Average over this many turned and mirrored views", low=1, high=8)
    device: Literal["auto", "cpu", "cuda"] = option("auto", "auto takes a GPU if there is one")

    planar = True
    warm_up_seconds = 120

    def halo(self, field: Field) -> int:
        return 64 if field.is_sky else 32

    def fill(self, field: Field, missing: np.ndarray, rng: Generator) -> np.ndarray:
        import torch

        from inpaint_plugins.pcnn.model import load_network, pick_device, predict

        path = self.weights or SHIPPED / f"{'sky' if field.is_sky else 'images'}.safetensors"
        modified = path.stat().st_mtime_ns if path.exists() else 0
        network = load_network(path, modified, pick_device(self.device))

        known = field.data[~missing]
        low, span = known.min(), np.ptp(known) or 1.0
        images = np.where(missing, 0, (field.data - low) / span).astype(np.float32)
        together = field.is_colour and network.channels == 3
        # A batch of one colour image, or of each channel as a grey one.
        shape = (1 if together else field.channels, network.channels, *field.pixel_shape)
        batch, holes = (
            np.broadcast_to(array[None] if together else array[:, None], shape)
            for array in (images, missing)
        )
        total = np.zeros(shape)
        with torch.inference_mode():
            for view in range(self.views):
                output = predict(network, _view(batch, view), _view(holes, view))
                _view(total, view)[...] += output.cpu().numpy()
        return low + span / self.views * total.mean(axis=0 if together else 1)


def _view(batch: np.ndarray, number: int) -> np.ndarray:
    """One of the square's eight symmetries, as a view; the first two differ the most."""
    turned = np.rot90(batch, (0, 2, 1, 3)[number % 4], (2, 3))
    return turned if number < 4 else turned[..., ::-1]

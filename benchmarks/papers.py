"""The papers' methods beside their plain implementations."""

import numpy as np

from benchmarks.measure import header, psnr, row, timed
from inpaint_core import inpaint
from inpaint_plugins.datasets.bundled import photo
from inpaint_plugins.ica.dictionary import photo_dictionary
from tests import references

ALPHAS = (0, 0.5, 0.5)


def _problem(rows: int, columns: int, share: float) -> tuple[np.ndarray, np.ndarray]:
    image = photo("coffee").data[:, -rows:, 100 : 100 + columns].astype(float)
    return image, np.random.default_rng(0).random(image.shape) < share


def ica() -> None:
    """`ica` and the patch-by-patch loop with numpy's pinv, both at stride 2, on 128x128 pixels."""
    header("entries missing", "loop dB", "ica dB", "loop s", "ica s", "speed-up")
    atoms = photo_dictionary("astronaut", True, None)
    inpaint(*_problem(16, 16, 0.5), "ica", channel_axis=0)
    for share in (0.8, 0.5):
        image, holes = _problem(128, 128, share)
        plain, slow = timed(references.ica_plain_loop, image, holes, atoms, 2)
        ours, fast = timed(inpaint, image, holes, "ica", channel_axis=0)
        row(f"{share:.0%}", psnr(plain, image), psnr(ours, image), slow, fast, slow / fast)


def tensor() -> None:
    """`tensor` and 200 iterations of HaLRTC on tensorly's svd_thresholding, on 321x481 pixels."""
    header("entries missing", "objective, % above HaLRTC's", "HaLRTC s", "tensor s", "speed-up")
    inpaint(*_problem(32, 32, 0.5), "tensor", channel_axis=0)
    for share in (0.8, 0.5):
        image, holes = _problem(321, 481, share)
        plain, slow = timed(references.halrtc, image, holes, ALPHAS)
        ours, fast = timed(inpaint, image, holes, "tensor", channel_axis=0)
        excess = references.trace_norm(ours, ALPHAS) / references.trace_norm(plain, ALPHAS) - 1
        row(f"{share:.0%}", 100 * excess, slow, fast, slow / fast)

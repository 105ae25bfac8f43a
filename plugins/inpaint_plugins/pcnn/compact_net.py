"""The shipped network: a partial-convolution U-Net that corrects a smooth first fill.

No layer that carries data has a bias, the data enter as band-pass images, and the mask acts only
by multiplication. So the result follows the data's scale and offset exactly, and a constant image
stays constant, whatever the weights.
"""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from inpaint_plugins.pcnn.layers import PartialConv, enlarge

MASK_FEATURES = 16


class _GatedBlock(nn.Module):
    """A residual convolution whose strength, per pixel and feature, depends on the nearby mask."""

    def __init__(self, width: int, linear: bool) -> None:
        super().__init__()
        self.activation = nn.Identity() if linear else nn.ReLU()
        self.conv = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.gate = nn.Conv2d(MASK_FEATURES, width, 1)

    def forward(self, x: Tensor, layout: Tensor) -> Tensor:
        return x.addcmul(self.conv(self.activation(x)), self.gate(layout))


class _Level(nn.Module):
    """One resolution of the U: its encoder, the coarser levels, then its decoder."""

    def __init__(
        self, channels: int, inputs: int, widths: Sequence[int], depths: Sequence[int],
        linear: bool, stride: int,
    ) -> None:  # fmt: skip
        super().__init__()
        width, depth = widths[0], depths[0]
        self.entry = PartialConv(inputs, width, 3, stride, bias=False)
        self.first_fill = nn.Conv2d(channels, width, 3, padding=1, bias=False)
        self.layout = nn.Conv2d(channels, MASK_FEATURES, 5, padding=2)
        self.encoder = nn.ModuleList(_GatedBlock(width, linear) for _ in range(depth // 2))
        self.decoder = nn.ModuleList(_GatedBlock(width, linear) for _ in range(depth - depth // 2))
        self.coarser = None
        if len(widths) > 1:
            self.coarser = _Level(channels, width, widths[1:], depths[1:], linear, stride=2)
            self.narrow = nn.Conv2d(widths[1], width, 1, bias=False)

    def forward(self, x: Tensor, mask: Tensor, pyramid: list[tuple[Tensor, Tensor]]) -> Tensor:
        band, known_share = pyramid[0]
        layout = self.layout(2 * known_share - 1).relu()
        x, mask = self.entry(x, mask)
        x = x + self.first_fill(band)
        for block in self.encoder:
            x = block(x, layout)
        if self.coarser:
            x = x + _enlarge_smoothly(self.narrow(self.coarser(x, mask, pyramid[1:])), x)
        for block in self.decoder:
            x = block(x, layout)
        return x


class CompactUNet(nn.Module):
    """``widths`` and ``depths`` give each level's features and blocks, finest first.

    ``linear`` drops the activations. The best fill of a Gaussian sky is linear in the data, with
    weights that depend on the mask, and so is the network then.
    """

    def __init__(
        self, channels: int, widths: Sequence[int], depths: Sequence[int], linear: bool
    ) -> None:
        super().__init__()
        self.channels, self.levels = channels, len(widths)
        self.finest = _Level(channels, channels, widths, depths, linear, stride=1)
        self.exit = nn.Conv2d(widths[0], channels, 3, padding=1, bias=False)
        nn.init.zeros_(self.exit.weight)

    def forward(self, first_fill: Tensor, known: Tensor) -> Tensor:
        pyramid, image, share = [], first_fill, known
        for _ in range(self.levels):
            coarse = functional.avg_pool2d(image, 2, ceil_mode=True)
            pyramid.append((image - _enlarge_smoothly(coarse, image), share))
            image, share = coarse, functional.avg_pool2d(share, 2, ceil_mode=True)
        return first_fill + self.exit(self.finest(pyramid[0][0], known, pyramid))


def _enlarge_smoothly(x: Tensor, like: Tensor) -> Tensor:
    return enlarge(x, like, "bilinear")

"""The U-Net of Table I in Montefalcone et al. (2020)."""

import torch
from torch import Tensor, nn

from inpaint_plugins.pcnn.layers import PartialConv, enlarge

KERNELS = (7, 5, 5, 3, 3, 3, 3, 3)
WIDTHS = (32, 64, 128, 128, 128, 128, 128, 128)


class _Stage(nn.Module):
    def __init__(self, conv: PartialConv, normalise: bool, activation: nn.Module) -> None:
        super().__init__()
        self.conv, self.activation = conv, activation
        self.norm = nn.BatchNorm2d(conv.conv.out_channels) if normalise else nn.Identity()

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        x, mask = self.conv(x, mask)
        return self.activation(self.norm(x)), mask


class PaperUNet(nn.Module):
    """PConv1-8 encode and PConv9-16 decode three channels, scaled to 0..1."""

    channels = 3

    def __init__(self) -> None:
        super().__init__()
        inputs = (self.channels, *WIDTHS[:-1])
        self.encoder = nn.ModuleList(
            _Stage(PartialConv(inputs[i], WIDTHS[i], KERNELS[i], stride=2), i >= 2, nn.ReLU())
            for i in range(len(WIDTHS))
        )
        self.decoder = nn.ModuleList(
            _Stage(
                PartialConv(WIDTHS[i] + inputs[i], inputs[i], 3),
                i > 0,
                nn.LeakyReLU(0.2) if i else nn.Identity(),
            )
            for i in reversed(range(len(WIDTHS)))
        )

    def forward(self, image: Tensor, known: Tensor) -> Tensor:
        x, mask, skips = image, known, []
        for stage in self.encoder:
            skips.append((x, mask))
            x, mask = stage(x, mask)
        for stage in self.decoder:
            skip, skip_mask = skips.pop()
            x = enlarge(x, skip)
            mask = torch.cat([enlarge(mask, skip).expand_as(x), skip_mask.expand_as(skip)], 1)
            x, mask = stage(torch.cat([x, skip], 1), mask)
        return x

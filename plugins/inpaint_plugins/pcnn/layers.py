"""The partial convolution of Liu et al. (2018), as used by Montefalcone et al. (2020)."""

from torch import Tensor, nn
from torch.nn import functional


class PartialConv(nn.Module):
    """x' = W (X * M) sum(1) / sum(M) + b where sum(M) > 0, else 0 (eq. 1); m' = sum(M) > 0 (eq. 2).

    The mask is 1 where known. It has the input's channels, or one that stands for all of them.
    What lies beyond the edge counts as missing.
    """

    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int = 1, bias: bool = True
    ) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.bias = nn.Parameter(self.conv.weight.new_zeros(outputs, 1, 1)) if bias else None

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        known_share = functional.avg_pool2d(
            mask.mean(1, keepdim=True), self.kernel, self.stride, self.kernel // 2
        )
        updated = (known_share > 0).to(x.dtype)
        out = self.conv(x * mask) * (updated / known_share.clamp(min=1e-8))
        return (out if self.bias is None else out + self.bias * updated), updated


def enlarge(x: Tensor, like: Tensor, mode: str = "nearest") -> Tensor:
    """``x`` at twice its size, cropped to ``like``, whose sides may be odd."""
    doubled = functional.interpolate(x, scale_factor=2.0, mode=mode)
    return doubled[..., : like.shape[-2], : like.shape[-1]]

"""Building, storing and running either network."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from inpaint_core import InpaintError
from inpaint_plugins.baselines.pyramid import pyramid_fill
from inpaint_plugins.learned import load_learned
from inpaint_plugins.pcnn.compact_net import CompactUNet
from inpaint_plugins.pcnn.paper_net import PaperUNet

WEIGHTS = "pcnn weights"
Network = CompactUNet | PaperUNet


def pick_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InpaintError("device=cuda was asked for, but torch finds no GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def build_network(layout: dict[str, Any] | None, device: torch.device) -> Network:
    """The compact network with ``layout`` as its arguments or, given none, that of Table I."""
    network = CompactUNet(**layout) if layout else PaperUNet()
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


@lru_cache(maxsize=4)
def load_network(path: Path, modified: int, device: torch.device) -> Network:
    """``modified``, the file's time, keeps retrained weights from being served from memory."""
    arrays, record = load_learned(path, WEIGHTS)
    network = build_network(record["layout"], device)
    network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
    return network.eval()


def to_tensor(images: np.ndarray, network: Network) -> Tensor:
    tensor = torch.from_numpy(np.array(images, np.float32, order="C"))
    return tensor.to(next(network.parameters()).device, memory_format=torch.channels_last)


def predict(network: Network, images: np.ndarray, holes: np.ndarray) -> Tensor:
    """The network's output for a batch of images in 0..1. What is in the holes is never read."""
    planes = (-1, *images.shape[2:])
    first_fill = pyramid_fill(images.reshape(planes), ~holes.reshape(planes)).reshape(images.shape)
    return network(to_tensor(first_fill, network), to_tensor(~holes, network))

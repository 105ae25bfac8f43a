"""Partial-convolution networks (Montefalcone et al. 2020, after Liu et al. 2018)."""

from inpaint_plugins.pcnn.inpainter import PCNNInpainter

__all__ = ["PCNNInpainter"]

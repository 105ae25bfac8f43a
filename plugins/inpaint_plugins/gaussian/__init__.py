"""Gaussian skies: the conditional mean and constrained realizations."""

from inpaint_plugins.gaussian.inpainters import GCRInpainter, WienerInpainter

__all__ = ["GCRInpainter", "WienerInpainter"]

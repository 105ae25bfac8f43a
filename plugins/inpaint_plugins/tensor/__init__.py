"""Tensor completion by trace-norm minimisation (Liu, Musialski, Wonka and Ye 2013)."""

from inpaint_plugins.tensor.inpainter import TensorInpainter

__all__ = ["TensorInpainter"]

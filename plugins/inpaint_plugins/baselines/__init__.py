"""Simple fills that every other method should beat."""

from inpaint_plugins.baselines.biharmonic import BiharmonicInpainter
from inpaint_plugins.baselines.diffusion import DiffusionInpainter
from inpaint_plugins.baselines.mean import MeanInpainter
from inpaint_plugins.baselines.pyramid import PyramidInpainter

__all__ = ["BiharmonicInpainter", "DiffusionInpainter", "MeanInpainter", "PyramidInpainter"]

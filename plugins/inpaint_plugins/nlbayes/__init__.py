"""Non-local Gaussian inpainting, in the family of NL-Bayes (Lebrun, Buades and Morel 2013)."""

from inpaint_plugins.nlbayes.inpainter import NLBayesInpainter

__all__ = ["NLBayesInpainter"]

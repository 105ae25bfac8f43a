"""Picks a method for the data and the mask."""

from inpaint_plugins.auto.inpainter import AutoInpainter

__all__ = ["AutoInpainter"]

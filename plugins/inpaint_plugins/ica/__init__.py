"""Inpainting in a dictionary learned from one image (Filipovic, Kopriva and Cichocki)."""

from inpaint_plugins.ica.inpainter import ICAInpainter

__all__ = ["ICAInpainter"]

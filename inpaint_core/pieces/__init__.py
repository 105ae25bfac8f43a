"""Hands a method the field in a form that it can take: whole, in tiles, slices or cut-outs."""

from inpaint_core.pieces.calls import fill_together
from inpaint_core.pieces.planes import clean_planes
from inpaint_core.pieces.routing import batch_limit, prepare

__all__ = ["batch_limit", "clean_planes", "fill_together", "prepare"]

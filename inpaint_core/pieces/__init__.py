"""Hands a method the field in a form that it can take: whole, in tiles, slices or cut-outs."""

from inpaint_core.pieces.planes import clean_planes
from inpaint_core.pieces.routing import prepare

__all__ = ["clean_planes", "prepare"]

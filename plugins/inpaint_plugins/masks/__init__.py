"""Mask generators. True means missing."""

from inpaint_plugins.masks.scattered import EntriesMask, RandomMask
from inpaint_plugins.masks.shapes import BlocksMask, CircleMask, IrregularMask
from inpaint_plugins.masks.sky import GalacticMask, SourcesMask
from inpaint_plugins.masks.stored import FileMask

__all__ = [
    "BlocksMask",
    "CircleMask",
    "EntriesMask",
    "FileMask",
    "GalacticMask",
    "IrregularMask",
    "RandomMask",
    "SourcesMask",
]

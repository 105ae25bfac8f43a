"""Datasets that need no download."""

from inpaint_plugins.datasets.bundled import CTSlices, Photos
from inpaint_plugins.datasets.cmb import CMBPatches
from inpaint_plugins.datasets.leaves import DeadLeaves
from inpaint_plugins.datasets.sphere import SphereMaps

__all__ = ["CMBPatches", "CTSlices", "DeadLeaves", "Photos", "SphereMaps"]

"""Users' files: reading them as fields, and writing them back changed only in the holes."""

from inpaint_core.files.applicable import check_hints
from inpaint_core.files.companions import as_channels, read_amplitudes, read_field
from inpaint_core.files.document import Document, Hints
from inpaint_core.files.formats import grouped_inputs, read_document
from inpaint_core.files.masks import read_mask

__all__ = [
    "Document",
    "Hints",
    "as_channels",
    "check_hints",
    "grouped_inputs",
    "read_amplitudes",
    "read_document",
    "read_field",
    "read_mask",
]

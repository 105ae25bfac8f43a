"""Pictures of dictionaries, as in the paper's Figs. 2 and 7."""

import math

import numpy as np
from matplotlib.figure import Figure

from inpaint_core import Field, InpaintError, create
from inpaint_core.study import Results
from inpaint_plugins.ica.dictionary import find_dictionary


def atoms_figure(results: Results) -> Figure | None:
    """The dictionary of each `ica` row, unless it was learned within the study."""
    found = {}
    for row in results.rows:
        picture = results.preview(row) if row.method.partition("[")[0] == "ica" else None
        if picture and not row.learned:
            like = Field(np.zeros((3 if picture.style == "colour" else 1, 1, 1)))
            try:
                method = create("method", row.method)
                atoms = find_dictionary(method.dictionary, like, method.patch)
            except InpaintError:
                continue  # the file is not on the machine that makes the report
            found[f"{row.method}, {'colour' if len(atoms) == 3 else 'grey'}"] = atoms
    return draw_atoms(found) if found else None


def draw_atoms(dictionaries: dict[str, np.ndarray]) -> Figure:
    columns = min(len(dictionaries), 4)
    rows = math.ceil(len(dictionaries) / columns)
    figure = Figure(figsize=(3.4 * columns, 3.6 * rows), layout="constrained")
    for i, (name, atoms) in enumerate(dictionaries.items()):
        axes = figure.add_subplot(rows, columns, i + 1)
        axes.imshow(_mosaic(atoms), interpolation="nearest")
        axes.set_title(name, fontsize=8, parse_math=False)
        axes.set_axis_off()
    return figure


def _mosaic(atoms: np.ndarray) -> np.ndarray:
    """The atoms, strongest first, each scaled around mid-grey."""
    tiles = np.moveaxis(atoms, (3, 0), (0, 3))
    tiles = tiles[np.argsort(-np.square(tiles).sum(axis=(1, 2, 3)))]
    tiles = 0.5 + 0.5 * tiles / np.abs(tiles).max(axis=(1, 2, 3), keepdims=True)
    across = math.ceil(math.sqrt(len(tiles)))
    tiles = np.pad(tiles, ((0, across**2 - len(tiles)), (0, 1), (0, 1), (0, 0)), constant_values=1)
    mosaic = np.vstack([np.hstack(row) for row in tiles.reshape(across, across, *tiles.shape[1:])])
    return np.broadcast_to(mosaic, (*mosaic.shape[:2], 3))

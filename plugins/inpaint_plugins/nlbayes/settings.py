"""How large the patches are and how hard to work, for a mask and an effort."""

from typing import NamedTuple

import numpy as np

from inpaint_plugins.holes import has_large_holes, solid_share


class Effort(NamedTuple):
    rounds: int
    overlap: int
    """By how many pixels the patches that start a group overlap."""
    members: int
    targets: int
    """How many of a group's closest members are completed."""


EFFORTS = {1: Effort(3, 1, 32, 4), 2: Effort(7, 2, 48, 10), 3: Effort(12, 3, 64, 16)}


class Settings(NamedTuple):
    sides: tuple[int, ...]
    reach: tuple[int, ...]
    effort: Effort
    handicap: float
    """How much a candidate's distance grows with its own share of holes."""


def settings_for(missing: np.ndarray, level: int) -> Settings:
    """``missing`` is (channels, depth, rows, columns)."""
    effort = EFFORTS[level]
    is_sparse = solid_share(missing, 1) < 0.02
    if is_sparse and missing.mean() < 0.25:
        # Lone missing pixels are about as good after one round as they will get.
        effort = effort._replace(rounds=(effort.rounds + 1) // 3)
    if missing.shape[1] > 1:
        return Settings((3, 4, 4), (2, 4, 4), effort._replace(overlap=effort.overlap - 1), 0)
    if not (missing == missing[0]).all():
        # Patches span the channels, and so many more dimensions need more members.
        return Settings((1, 6, 6), (0, 12, 12), effort._replace(members=effort.members * 4 // 3), 0)
    if has_large_holes(missing):
        return Settings((1, 10, 10), (0, 16, 16), effort._replace(overlap=effort.overlap + 3), 2)
    return Settings((1, 6, 6) if is_sparse else (1, 7, 7), (0, 12, 12), effort, 0)

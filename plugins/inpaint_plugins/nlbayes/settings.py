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


MOSTLY_MISSING = 0.6
EFFORTS = {1: Effort(4, 1, 32, 6), 2: Effort(7, 2, 48, 10), 3: Effort(12, 3, 64, 16)}


class Stage(NamedTuple):
    """Some rounds with one size of patch."""

    sides: tuple[int, ...]
    reach: tuple[int, ...]
    effort: Effort
    handicap: float = 0.0
    """How much a candidate's distance grows with its own share of holes."""
    first_prior: float = 0.3
    momentum: float = 0.6


def stages_for(missing: np.ndarray, level: int) -> list[Stage]:
    """``missing`` is (channels, depth, rows, columns)."""
    effort, share = EFFORTS[level], missing.mean()
    is_sparse = solid_share(missing, 1) < 0.02
    if is_sparse and share < 0.25:
        # Lone missing pixels are about as good after one round as they will get.
        effort = effort._replace(rounds=(effort.rounds + 1) // 3)
    if missing.shape[1] > 1:
        return [Stage((3, 4, 4), (2, 4, 4), effort._replace(overlap=effort.overlap - 1))]
    if not (missing == missing[0]).all():
        # Patches span the channels, and so many more dimensions need more members.
        return [Stage((1, 6, 6), (0, 12, 12), effort._replace(members=effort.members * 4 // 3))]
    if has_large_holes(missing):
        return [Stage((1, 10, 10), (0, 16, 16), effort._replace(overlap=effort.overlap + 3), 2)]
    small = (1, 6, 6) if is_sparse else (1, 7, 7)
    if share < MOSTLY_MISSING:
        return [Stage(small, (0, 12, 12), effort)]
    # With so few pixels left, only large patches can tell which way fine stripes run.
    coarse = Effort(effort.rounds * 5 // 7, effort.overlap + 2, effort.members * 4 // 3, 6)
    return [
        Stage((1, 12, 12), (0, 16, 16), coarse, first_prior=1, momentum=0.9),
        Stage(small, (0, 16, 16), effort, first_prior=1, momentum=0.9),
    ]

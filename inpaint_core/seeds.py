"""Random streams that depend on names and data, never on the order of the work."""

import hashlib

import numpy as np
from numpy.random import Generator, SeedSequence


def digest(*parts: object) -> str:
    """A hash of arrays, by shape, dtype and content, and of anything else by its ``repr``."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.shape}{part.dtype}".encode())
            hasher.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            hasher.update(repr(part).encode())
        hasher.update(b"\0")
    return hasher.hexdigest()


def stream(*names: object, index: int = 0) -> Generator:
    """Stream number ``index`` of the family that ``names`` identify."""
    return np.random.default_rng(SeedSequence(int(digest(*names), 16), spawn_key=(index,)))


def family(rng: Generator) -> str:
    """What all streams of ``rng``'s family share, so that samples can share a costly sky."""
    return digest(getattr(rng.bit_generator.seed_seq, "entropy", None))

"""Unconstrained Gaussian skies."""

from typing import Any

import numpy as np
from numpy.random import Generator


def synthesize(cl: np.ndarray, rings: dict[str, Any], rng: Generator) -> np.ndarray:
    """A sky of spectrum ``cl``, evaluated exactly at the pixel centres of ducc0 ``rings``.

    ``cl`` of shape ``(lmax + 1,)`` gives T as ``(1, npix)``; TT, EE, BB, TE give T, Q, U.
    """
    import ducc0

    lmax = cl.shape[-1] - 1
    ell = np.concatenate([np.arange(m, lmax + 1, dtype=np.int32) for m in range(lmax + 1)])

    def white() -> np.ndarray:
        alm = rng.standard_normal(2 * len(ell), np.float32).view(np.complex64)
        alm[: lmax + 1] = alm[: lmax + 1].real * np.sqrt(2)  # m = 0 is real
        return alm

    def scaled(alm: np.ndarray, amplitude: np.ndarray) -> np.ndarray:
        return alm * (amplitude / np.sqrt(2)).astype(np.float32)[ell]

    def transform(spin: int, *alms: np.ndarray) -> np.ndarray:
        return ducc0.sht.synthesis(alm=np.stack(alms), lmax=lmax, spin=spin, nthreads=0, **rings)

    tt = np.atleast_2d(cl)[0]
    shared = white()
    temperature = transform(0, scaled(shared, np.sqrt(tt)))
    if cl.ndim == 1:
        return temperature
    _, ee, bb, te = cl
    from_t = te / np.sqrt(np.where(tt > 0, tt, np.inf))
    e = scaled(shared, from_t) + scaled(white(), np.sqrt(np.maximum(ee - from_t**2, 0)))
    return np.concatenate([temperature, transform(2, e, scaled(white(), np.sqrt(bb)))])

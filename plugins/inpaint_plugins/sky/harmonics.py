"""A Gaussian sky in its harmonic basis: exact simulations, and products with its covariance."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from inpaint_plugins.sky.pixels import CarPixels, HealpixPixels, Pixels

PADDING_RADIANS = math.radians(8)
LARGEST_ALIASING = 3e7
CHEAP_LMAX, LARGEST_WASTE = 3500, 30


class Harmonics(ABC):
    """Maps are ``(channels, pixels)``: T alone, or T, Q and U. Noise is no part of it."""

    @abstractmethod
    def simulate(self, rng: Generator) -> np.ndarray:
        """A random sky."""

    @abstractmethod
    def times_covariance(self, maps: np.ndarray) -> np.ndarray:
        """S @ maps."""


def harmonics_of(spectra: np.ndarray, pixels: Pixels) -> Harmonics | None:
    """None where no transform fits the pixels, or it would cost far more than they are worth."""
    lmax = spectra.shape[1] - 1
    if pixels.is_flat:
        padding = max(16, max(pixels.face_shape) // 4, math.ceil(PADDING_RADIANS / pixels.spacing))
        aliases = (lmax * pixels.spacing / np.pi + 1) ** 2
        is_affordable = aliases * pixels.size < max(LARGEST_ALIASING, 10 * pixels.size)
        fits = is_affordable and padding <= max(400, *pixels.face_shape)
        return TorusHarmonics(spectra, pixels, padding) if fits else None
    if lmax > CHEAP_LMAX and lmax**2 > LARGEST_WASTE * pixels.size:
        return None
    if isinstance(pixels, HealpixPixels):
        geometry = pixels.geometry
        if 12 * geometry.nside**2 > LARGEST_WASTE * pixels.size:
            return None
        index = geometry.pixels
        if geometry.nest:
            index = geometry.base().nest2ring(geometry.numbers(np.arange(pixels.size)))
        return RingHarmonics(spectra, type(geometry)(geometry.nside).base().sht_info(), index)
    assert isinstance(pixels, CarPixels)
    layout = pixels.rings()
    return RingHarmonics(spectra, *layout) if layout else None


def _square_root(spectra: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    """The nonzero entries of the Cholesky factor of the T, E, B covariance."""
    root = {(0, 0): np.sqrt(spectra[0])}
    if len(spectra) == 4:
        _, ee, bb, te = spectra
        root[1, 0] = te / np.where(root[0, 0] > 0, root[0, 0], np.inf)
        root[1, 1], root[2, 2] = np.sqrt(np.maximum(ee - root[1, 0] ** 2, 0)), np.sqrt(bb)
    return root


class RingHarmonics(Harmonics):
    """On ducc0 ``rings`` of the sphere, of whose pixels a map holds those in ``index``, or all."""

    def __init__(self, spectra: np.ndarray, rings: dict[str, Any], index: np.ndarray | None = None):
        self.spectra, self.index, self.lmax = spectra, index, spectra.shape[1] - 1
        self.channels = 1 if len(spectra) == 1 else 3
        self.size = int(rings["nphi"].sum())
        self.arguments = rings | {"lmax": self.lmax, "nthreads": 0}

    @cached_property
    def _ell(self) -> np.ndarray:
        """The multipole of each a_lm."""
        ell = np.arange(self.lmax + 1, dtype=np.int32)
        return np.concatenate([ell[m:] for m in ell])

    def _synthesis(self, alm: np.ndarray) -> np.ndarray:
        from ducc0.sht import synthesis

        maps = np.empty((self.channels, self.size), alm.real.dtype)
        synthesis(alm=alm[:1], map=maps[:1], spin=0, **self.arguments)
        if self.channels == 3:
            synthesis(alm=alm[1:], map=maps[1:], spin=2, **self.arguments)
        return maps if self.index is None else maps[:, self.index]

    def simulate(self, rng: Generator) -> np.ndarray:
        white = rng.standard_normal((self.channels, 2 * len(self._ell)), np.float32).view(
            np.complex64
        )
        white[:, : self.lmax + 1] = white[:, : self.lmax + 1].real * np.sqrt(2)  # m = 0 is real
        # Single precision is enough for a sky, though not for its unit, whatever that is.
        unit = math.sqrt(self.spectra[0].max())
        alm = np.zeros_like(white)
        for (i, j), amplitude in _square_root(self.spectra).items():
            alm[i] += white[j] * (amplitude / unit / np.sqrt(2)).astype(np.float32)[self._ell]
        return np.multiply(self._synthesis(alm), unit, dtype=float)

    def _adjoint(self, maps: np.ndarray, spin: int) -> np.ndarray:
        from ducc0.sht import adjoint_synthesis

        if self.index is not None:
            held, maps = maps, np.zeros((len(maps), self.size))
            maps[:, self.index] = held
        return adjoint_synthesis(map=maps, spin=spin, **self.arguments)

    def times_covariance(self, maps: np.ndarray) -> np.ndarray:
        alm = self._adjoint(maps[:1], 0)
        if self.channels == 1:
            return self._synthesis(alm * self.spectra[0][self._ell])
        t, (e, b) = alm[0], self._adjoint(maps[1:], 2)
        tt, ee, bb, te = self.spectra[:, self._ell]
        return self._synthesis(np.stack([tt * t + te * e, te * t + ee * e, bb * b]))

    def b_power(self, maps: np.ndarray) -> np.ndarray:
        """For each l, the sum of |B_lm|^2 over m >= 0, of T, Q, U times the pixels' areas."""
        return np.bincount(self._ell, np.abs(self._adjoint(maps[1:], 2)[1]) ** 2)


class TorusHarmonics(Harmonics):
    """A flat patch as the corner of a torus so much larger that its edges do not feel each other.

    Each Fourier mode holds the power of all multipoles that alias onto it.
    """

    def __init__(self, spectra: np.ndarray, pixels: Pixels, padding: int) -> None:
        from scipy import fft

        self.patch = pixels.face_shape
        self.shape = tuple(fft.next_fast_len(n + padding, real=True) for n in self.patch)
        channels, ell = 1 if len(spectra) == 1 else 3, np.arange(spectra.shape[1])
        sampling = 2 * np.pi / pixels.spacing
        down, across = sampling * fft.fftfreq(self.shape[0]), sampling * fft.rfftfreq(self.shape[1])
        folds = range(-int(ell[-1] / sampling + 0.5), int(ell[-1] / sampling + 0.5) + 1)
        self.power = np.zeros((channels, channels, len(down), len(across)))
        for i, j in product(folds, folds):
            k = (down + i * sampling)[:, None] + 1j * (across + j * sampling)
            cl = [np.interp(abs(k), ell + 0.5, row, right=0) for row in spectra]
            self.power[0, 0] += cl[0]
            if channels == 3:
                turn = np.exp(2j * np.angle(k))
                e, b = np.stack([turn.real, turn.imag]), np.stack([-turn.imag, turn.real])
                self.power[1:, 1:] += cl[1] * e[:, None] * e + cl[2] * b[:, None] * b
                self.power[0, 1:] += cl[3] * e
                self.power[1:, 0] += cl[3] * e
        # The constant mode stands for all multipoles too low for the torus.
        lowest = sampling / math.sqrt(math.pi * math.prod(self.shape))
        self.power[0, 0, 0, 0] = np.average(spectra[0], weights=(ell + 0.5) * (ell < lowest))
        self.power /= pixels.spacing**2

    @cached_property
    def _root(self) -> tuple[float, np.ndarray]:
        """The power's square root, as a unit and a factor in single precision."""
        values, vectors = np.linalg.eigh(np.moveaxis(self.power, (0, 1), (2, 3)))
        root = np.einsum("yxik,yxk,yxjk->ijyx", vectors, np.sqrt(np.maximum(values, 0)), vectors)
        return root.max(), (root / root.max()).astype(np.float32)

    def _patch(self, gain: np.ndarray, modes: np.ndarray) -> np.ndarray:
        from scipy import fft

        modes = gain[0] * modes if len(gain) == 1 else np.einsum("ijyx,jyx->iyx", gain, modes)
        # Axis by axis, so that the rows of the padding are never transformed.
        rows = fft.ifft(modes, axis=1, norm="ortho", overwrite_x=True)[:, : self.patch[0]]
        maps = fft.irfft(rows, self.shape[1], norm="ortho")[..., : self.patch[1]]
        return maps.reshape(len(gain), -1)

    def simulate(self, rng: Generator) -> np.ndarray:
        unit, root = self._root
        white = rng.standard_normal((*root.shape[1:], 2), np.float32).view(np.complex64)[..., 0]
        # Columns that are their own mirror image lose their imaginary half in the transform.
        white[..., 1 : (self.shape[1] + 1) // 2] *= np.float32(0.5**0.5)
        return np.multiply(self._patch(root, white), unit, dtype=float)

    def times_covariance(self, maps: np.ndarray) -> np.ndarray:
        from scipy import fft

        rows = fft.rfft(maps.reshape(len(maps), *self.patch), self.shape[1], norm="ortho")
        return self._patch(self.power, fft.fft(rows, self.shape[0], axis=1, norm="ortho"))

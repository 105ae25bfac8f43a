"""Plain, slow versions of the algorithms, independent of the product, for tests and benchmarks."""

import healpy
import numpy as np
import tensorly
from scipy import linalg
from tensorly.tenalg.proximal import svd_thresholding


def robust_sl0(matrix, values, epsilon=1.0):
    inverse = np.linalg.pinv(matrix)
    code = inverse @ values
    sigma = 2 * np.abs(code).max()
    while sigma > 0.1:
        for _ in range(3):
            code = code - 2 * code * np.exp(-(code**2) / sigma**2)
            residual = matrix @ code - values
            if np.linalg.norm(residual) > epsilon:
                code = code - inverse @ residual
        sigma /= 2
    return code


def ica_plain_loop(image, missing, atoms, stride):
    """``image`` is (3, rows, columns), from 0 to 255."""
    side, dictionary = atoms.shape[1], atoms.reshape(atoms.shape[-1], -1)
    total, count = np.zeros(image.shape), np.zeros(image.shape)
    tops, lefts = (sorted({*range(0, n - side, stride), n - side}) for n in image.shape[1:])
    for top in tops:
        for left in lefts:
            at = np.s_[:, top : top + side, left : left + side]
            known = ~missing[at].ravel()
            code = robust_sl0(dictionary[known], image[at].ravel()[known])
            total[at] += (dictionary @ code).reshape(-1, side, side)
            count[at] += 1
    return np.where(missing, np.clip(total / count, 0, 255), image)


def halrtc(tensor, missing, alphas, iterations=200, rho=1e-6, growth=1.05):
    x = np.where(missing, tensor[~missing].mean(), tensor).astype(float)
    modes = [mode for mode, alpha in enumerate(alphas) if alpha]
    duals = {mode: np.zeros(x.shape) for mode in modes}
    for _ in range(iterations):
        rho *= growth
        parts = {}
        for mode in modes:
            shrunk = svd_thresholding(
                tensorly.unfold(x + duals[mode] / rho, mode), alphas[mode] / rho
            )
            parts[mode] = tensorly.fold(shrunk, mode, x.shape)
        x = np.where(missing, sum(parts[m] - duals[m] / rho for m in modes) / len(modes), x)
        for mode in modes:
            duals[mode] -= rho * (parts[mode] - x)
    return x


def trace_norm(tensor, alphas):
    unfoldings = (tensorly.unfold(tensor.astype(float), mode) for mode in range(tensor.ndim))
    return sum(
        alpha * linalg.svdvals(matrix).sum()
        for alpha, matrix in zip(alphas, unfoldings, strict=True)
    )


def flat_covariance(shape, pixel_arcmin, cl):
    """From the Legendre sum at each true separation."""
    separations = np.hypot(*np.ogrid[: shape[0], : shape[1]]) * np.radians(pixel_arcmin / 60)
    weights = cl * (2 * np.arange(len(cl)) + 1) / (4 * np.pi)
    table = np.polynomial.legendre.legval(np.cos(separations), weights)
    y, x = np.indices(shape, np.int16).reshape(2, -1)
    return table[np.abs(y[:, None] - y), np.abs(x[:, None] - x)]


def sphere_root(nside, spectra):
    """A matrix R whose R R^T is the sky's covariance: one healpy map for each real mode.

    ``spectra`` is (1, lmax + 1), or TT, EE, BB, TE; rows run over channels and then pixels.
    """
    lmax, channels = spectra.shape[1] - 1, 1 if len(spectra) == 1 else 3
    columns = []
    for index, (ell, m) in enumerate(zip(*healpy.Alm.getlm(lmax), strict=True)):
        matrix = np.diag(spectra[:channels, ell])
        if channels == 3:
            matrix[0, 1] = matrix[1, 0] = spectra[3, ell]
        values, vectors = np.linalg.eigh(matrix)
        for amplitudes in (vectors * np.sqrt(np.maximum(values, 0))).T:
            for phase in (np.sqrt(0.5), 1j * np.sqrt(0.5)) if m else (1,):
                alm = np.zeros((channels, healpy.Alm.getsize(lmax)), complex)
                alm[:, index] = phase * amplitudes
                columns.append(healpy.alm2map(alm if channels == 3 else alm[0], nside).ravel())
    return np.array(columns).T


def condition(covariance, missing):
    """The weights that give the holes' mean from the known values, and the holes' variances."""
    factor = linalg.cho_factor(
        covariance[np.ix_(~missing, ~missing)], overwrite_a=True, check_finite=False
    )
    cross = covariance[np.ix_(~missing, missing)]
    weights = linalg.cho_solve(factor, cross, check_finite=False)
    return weights.T, covariance.diagonal()[missing] - np.einsum("kh,kh->h", weights, cross)

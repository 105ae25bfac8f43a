"""What the numba kernels share: one way to compile, LAPACK on small matrices, and threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import llvmlite.binding
import numba
import numpy as np
from numba.extending import get_cython_function_address
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, keep the result on disk, and release the GIL."""
    flags = {"reassoc", "contract", "nsz", "arcp"}
    return numba.njit(cache=True, nogil=True, fastmath=flags, error_model="numpy")(function)


def _routine(library: str, name: str, arguments: int) -> Any:
    """One of scipy's Fortran routines. Calling it by symbol, not address, lets numba cache."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(f"inpaint_{name}", address)
    signature = numba.types.void(*[numba.types.voidptr] * arguments)
    return numba.types.ExternalFunction(f"inpaint_{name}", signature)


_dpotrf = _routine("lapack", "dpotrf", 5)
_dtrsm = _routine("blas", "dtrsm", 11)
_strsm = _routine("blas", "strsm", 11)
_LETTERS = np.frombuffer(b"ULNR", np.uint8)
_ONE, _SINGLE_ONE = np.ones(1), np.ones(1, np.float32)
_blas = ThreadpoolController().select(user_api="blas")


@kernel
def cholesky(matrix: np.ndarray) -> bool:
    """Replace the lower triangle of a C-ordered float64 matrix by its factor, if it has one."""
    sizes = np.empty(2, np.int32)
    sizes[0] = len(matrix)
    # Fortran sees the transpose, so our lower triangle is its upper one.
    _dpotrf(_LETTERS.ctypes, sizes.ctypes, matrix.ctypes, sizes.ctypes, sizes[1:].ctypes)
    return sizes[1] == 0


@kernel
def regress(factor: np.ndarray, given: int) -> None:
    """In the factor [[L11, 0], [L21, L22]], with L11 of size ``given``, replace L21 by L21 / L11.

    That is the matrix which predicts the later variables from the first ``given``.
    """
    sizes = np.empty(3, np.int32)
    sizes[0], sizes[1], sizes[2] = given, len(factor) - given, len(factor)
    upper, left, plain = _LETTERS.ctypes, _LETTERS[1:].ctypes, _LETTERS[2:].ctypes
    stride = sizes[2:].ctypes
    _dtrsm(
        left, upper, plain, plain, sizes.ctypes, sizes[1:].ctypes, _ONE.ctypes,
        factor.ctypes, stride, factor[given:].ctypes, stride,
    )  # fmt: skip


@kernel
def solve_lower(factor: np.ndarray, rows: np.ndarray) -> None:
    """Replace ``rows`` by inverse(factor) @ rows. Both are C-ordered float32."""
    sizes = np.empty(2, np.int32)
    sizes[0], sizes[1] = rows.shape[1], len(factor)
    upper, plain, right = _LETTERS.ctypes, _LETTERS[2:].ctypes, _LETTERS[3:].ctypes
    _strsm(
        right, upper, plain, plain, sizes.ctypes, sizes[1:].ctypes, _SINGLE_ONE.ctypes,
        factor.ctypes, sizes[1:].ctypes, rows.ctypes, sizes.ctypes,
    )  # fmt: skip


def thread_count() -> int:
    """The cores that we may use, or fewer if OMP_NUM_THREADS says so, as it does in workers."""
    cores = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit)) if limit.isdigit() and int(limit) else cores


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """``function`` over ``items`` on all cores, with BLAS on one thread each."""
    items = list(items)
    with _blas.limit(limits=1):
        if len(items) < 2 or thread_count() == 1:
            return list(map(function, items))
        with ThreadPoolExecutor(thread_count()) as pool:
            return list(pool.map(function, items))


def chunks(count: int, largest: int) -> list[slice]:
    """``range(count)`` in equal parts of at most ``largest``; an even number, to share out."""
    parts = min(count, 2 * -(-count // (2 * largest)))
    return [slice(count * i // parts, count * (i + 1) // parts) for i in range(parts)]

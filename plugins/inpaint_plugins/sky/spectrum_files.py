"""Spectra and beams as the field's tools save them."""

import re
from pathlib import Path

import numpy as np

from inpaint_core import InpaintError

HIGHEST_MULTIPOLE = 100_000
# The only column with negative values is TE, and its place tells the layouts apart.
LAYOUTS = {1: ("TT", "TE", "EE", "BB"), 2: ("TT", "EE", "TE"), 3: ("TT", "EE", "BB", "TE")}
_SEPARATORS = r"[\s,;]+"


def read_spectrum(path: Path, polarized: bool) -> np.ndarray:
    """C_l from l = 0, as ``(1, lmax + 1)`` or as TT, EE, BB, TE, whether saved as D_l or C_l."""
    names, first, columns = _read_columns(path)
    if not names:
        negative = [i for i, column in enumerate(columns[:4]) if (column < 0).any()]
        names = list(LAYOUTS.get(negative[0], ())) if len(negative) == 1 else []
    by_name = dict(zip(names or ["TT"], columns, strict=False))
    if "TT" not in by_name or (polarized and "EE" not in by_name):
        raise InpaintError(
            f"{path}: cannot tell which columns are {'EE, BB and TE' if polarized else 'TT'}; "
            "add a header line such as '# L TT EE BB TE'"
        )
    wanted = ("TT", "EE", "BB", "TE") if polarized else ("TT",)
    spectra = np.stack([by_name.get(name, 0 * columns[0]) for name in wanted])
    spectra = np.pad(spectra, ((0, 0), (first, 0)))
    holds_dl = looks_like_dl(spectra[0])
    if holds_dl is None:
        raise InpaintError(f"{path}: its shape fits neither D_l nor C_l; pass C_l as an array")
    if holds_dl:
        ell = np.arange(spectra.shape[1])
        spectra = spectra * 2 * np.pi / np.maximum(ell * (ell + 1), 1)
    return spectra


def looks_like_dl(tt: np.ndarray) -> bool | None:
    """At low l the CMB's D_l is about flat and its C_l falls as 1 / l^2. None if in doubt."""
    ell = np.flatnonzero(tt > 0)
    ell = ell[ell >= 2]
    ell = ell[ell <= 25 * ell.min(initial=HIGHEST_MULTIPOLE)]
    if len(ell) < 5:
        return None
    slope = np.polyfit(np.log(ell), np.log(tt[ell]), 1, w=ell**-0.5)[0]
    return None if -1.2 < slope < -0.7 else bool(slope >= -0.7)


def read_beam(path: Path) -> np.ndarray:
    """b_l from l = 0: one row, or one for T and one for Q and U."""
    _, first, columns = _read_columns(path)
    return np.pad(columns[:2], ((0, 0), (first, 0)), constant_values=1)


def _read_columns(path: Path) -> tuple[list[str], int, np.ndarray]:
    """The spectra that the header names, the first multipole, and the columns after l's."""
    try:
        if path.name.lower().endswith((".fits", ".fits.gz")):
            from astropy.io import fits

            data = fits.getdata(path)
            rows = [data[name].ravel() for name in data.names] if data.dtype.names else data
            return [], 0, np.atleast_2d(np.array(rows, float))
        if path.suffix.lower() == ".npy":
            return [], 0, np.atleast_2d(np.load(path)).astype(float)
        header, rows = _parse(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, IndexError) as error:
        raise InpaintError(f"cannot read {path}: {error}") from None
    names = [m[1] if (m := re.search("(TT|EE|BB|TE)", word.upper())) else word for word in header]
    ell = rows[:, 0]
    if rows.shape[1] == 1:
        return [], 0, rows.T
    if not (0 <= ell[0] <= HIGHEST_MULTIPOLE and ell[0] % 1 == 0 and (np.diff(ell) == 1).all()):
        raise InpaintError(f"{path}: the first column must be l, rising in steps of 1")
    names = names[1 - rows.shape[1] :] if len(names) >= rows.shape[1] - 1 and "TT" in names else []
    return names, int(ell[0]), rows[:, 1:].T


def _parse(text: str) -> tuple[list[str], np.ndarray]:
    """The words of the last line that names TT above the numbers, and the numbers."""
    header: list[str] = []
    rows: list[list[float]] = []
    for number, line in enumerate(text.splitlines(), 1):
        content = line.partition("#")[0] if rows else line
        words = [word for word in re.split(_SEPARATORS, content.replace('"', "")) if word]
        if (
            re.search(r"\d,\d", content)
            and re.search(r"\d[;\t ]+-?\d+,\d", content)
            and "#" not in content
        ):
            raise ValueError(f"line {number} has decimal commas; write 1.5, not 1,5")
        try:
            values = [float(word) for word in words]
        except ValueError:
            if rows or re.match(r"\s*\d{1,2}(\.0*)?[\s,;]", line):  # a first row starts with l
                raise ValueError(f"line {number} is not a row of numbers") from None
            header = [w for w in words if w != "#"] if "TT" in line.upper() else header
            continue
        if values and rows and len(values) != len(rows[0]):
            raise ValueError(f"line {number} has {len(values)} columns, not {len(rows[0])}")
        if not np.isfinite(values).all():
            raise ValueError(f"line {number} has a value that is not finite")
        rows += [values] if values else []
    if len(rows) < 2:
        raise ValueError("it holds no table of numbers")
    return header, np.array(rows)

"""Photos and CT, beside OpenCV and scikit-image."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import (
    COMMAND,
    header,
    in_new_process,
    peak_megabytes,
    psnr,
    real_data,
    rms,
    row,
    run_command,
    timed,
)
from inpaint_core import Field, create, inpaint
from inpaint_core.files import read_field
from inpaint_plugins.datasets import Photos
from inpaint_plugins.datasets.bundled import photo

OURS = ("auto", "auto[effort=1]", "pcnn")
PEERS = ("fsr", "biharmonic", "telea")
SIDES = (128, 400, 1265)
BERKELEY_PHOTOS = ("101085", "119082", "253027", "296059")


def _mask(spec: str, field: Field, seed: int = 0) -> np.ndarray:
    return create("mask", spec).generate(field, np.random.default_rng(seed))


def _warm(method: str) -> None:
    small = Field(photo("astronaut").data[:, :48, :48])
    for mask in ("random", "entries", "blocks"):
        inpaint(small, _mask(mask, small), method)


def _problem(side: int) -> tuple[Field, np.ndarray]:
    """A test photo, mirrored out to any size, with a tenth of it under strokes."""
    field = Field(
        np.pad(photo("coffee").data, ((0, 0), (0, side), (0, side)), "symmetric")[:, :side, :side]
    )
    return field, _mask("irregular", field)


def _through_api(method: str, side: int) -> tuple[float, float, float]:
    field, holes = _problem(side)
    _warm(method)
    filled, seconds = timed(inpaint, field, holes, method)
    return psnr(filled.data, field.data), seconds, peak_megabytes()


def sizes(*methods: str) -> None:
    """A small, a usual and a ten times larger photo, through the Python API and the command."""
    header("method", "side", "PSNR dB", "API s", "API MB", "command s", "command MB")
    with tempfile.TemporaryDirectory() as name:
        source, mask, output = (Path(name, f"{stem}.png") for stem in ("in", "mask", "out"))
        for method in methods or (*OURS, "ica", "tensor", "diffusion", *PEERS):
            for side in SIDES:
                field, holes = _problem(side)
                Image.fromarray(np.moveaxis(field.data, 0, -1)).save(source)
                Image.fromarray(holes).save(mask)
                command = (
                    *COMMAND,
                    "fill",
                    source,
                    "-o",
                    output,
                    "--holes",
                    mask,
                    "-m",
                    method,
                    "--force",
                )
                row(
                    method,
                    side,
                    *in_new_process(_through_api, method, side),
                    *run_command(*command),
                )
        command = (*COMMAND, "fill", source, "-o", output, "--holes", mask, "--force")
        seconds, megabytes = run_command(*command, NUMBA_CACHE_DIR=str(Path(name, "cache")))
        row("auto, compiling", SIDES[-1], "", "", "", seconds, megabytes)


def photos(*masks: str) -> None:
    """Mean PSNR in dB (seconds in all) on photos that nothing was trained or tuned on."""
    fields = [Photos().sample(index, np.random.default_rng()) for index in range(len(Photos()))]
    paths = (real_data(f"photos/{number}.jpg") for number in BERKELEY_PHOTOS)
    fields += [read_field(path) for path in paths if path]
    methods = (*OURS, *PEERS)
    for method in methods:
        _warm(method)
    header(f"mask, {len(fields)} photos", *methods, "best peer of each photo")
    for mask in masks or ("random[coverage=0.8]", "random[coverage=0.5]", "irregular", "blocks"):
        found = np.zeros((len(fields), len(methods), 2))
        for i, field in enumerate(fields):
            holes = _mask(mask, field, i)
            for j, method in enumerate(methods):
                filled, seconds = timed(inpaint, field, holes, method)
                found[i, j] = psnr(filled.data, field.data), seconds
        cells = (
            f"{q:.2f} ({t:.1f})"
            for q, t in zip(found[..., 0].mean(0), found[..., 1].sum(0), strict=True)
        )
        row(mask, *cells, f"{found[:, len(OURS) :, 0].max(axis=1).mean():.2f}")


def cases() -> None:
    """Pictures from the literature: PSNR in dB or, for CT, RMSE in HU (seconds)."""
    header("case", "results")

    def compare(name: str, field: Field, holes: np.ndarray, *methods: str) -> None:
        cells = []
        for method in methods:
            _warm(method)
            filled, seconds = timed(inpaint, field, holes, method)
            error = (
                psnr(filled.data, field.data)
                if field.is_colour
                else rms(filled.data - 1.0 * field.data)
            )
            cells.append(f"{method} {error:.2f} ({seconds:.1f})")
        row(name, ", ".join(cells))

    def entries(field: Field, share: float) -> np.ndarray:
        return np.moveaxis(np.random.default_rng(0).random((*field.pixel_shape, 3)) < share, -1, 0)

    for name, methods in (
        ("photos/castle.png", ("nlbayes", "ica", "tensor")),
        ("ct/z106_hu.npy", ("auto", "biharmonic")),
    ):
        for share in (0.8, 0.5) if (path := real_data(name)) else ():
            field = read_field(path)
            compare(f"{path.stem}, {share:.0%} of entries", field, entries(field, share), *methods)
    for share in (0.8, 0.5):
        field = photo("chelsea")
        holes = _mask(f"random[coverage={share}]", field)
        compare(f"chelsea, {share:.0%} of pixels", field, holes, *OURS[:2], "fsr")
    for name in ("butterfly", "new_orleans"):
        if path := real_data(f"photos/{name}.png"):
            holes = np.array(Image.open(path.with_stem(f"{name}_holes")).convert("L")) > 127
            compare(f"{name}, its mask", read_field(path), holes, "auto", *PEERS)

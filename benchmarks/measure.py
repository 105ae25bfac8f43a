"""Clocks, peak memory and tables."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

COMMAND = (sys.executable, "-m", "inpaint_core")


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - started


def peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # unlike ru_maxrss, this does not start from the parent's peak
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that caches and peak memory are its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _run(words: list[str], environment: dict[str, str]) -> tuple[float, float]:
    done, seconds = timed(
        subprocess.run, words, capture_output=True, text=True, env=os.environ | environment
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3


def run_command(*words: object, **environment: str) -> tuple[float, float]:
    """Seconds, start-up included, and the peak megabytes of the largest process."""
    return in_new_process(_run, list(map(str, words)), environment)


def real_data(name: str) -> Path | None:
    path = Path(os.environ.get("INPAINT_BENCH_DATA", "."), name)
    if not path.exists():
        print(f"skipped {name}: it is not in INPAINT_BENCH_DATA")
    return path if path.exists() else None


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))


def psnr(fill: np.ndarray, truth: np.ndarray) -> float:
    return 20 * np.log10(255 / rms(fill.astype(float) - truth))


def row(*cells: object) -> None:
    """One line of a Markdown table, printed as soon as it is known."""
    print(
        "| " + " | ".join(f"{c:.4g}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def header(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))

"""What the runner itself costs."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import COMMAND, header, row, run_command, timed
from inpaint_core import create, inpaint
from inpaint_core.seeds import stream


def overheads() -> None:
    """Start-up, reruns, two jobs, and the runner's cost for each sample."""
    header("what", "seconds", "compared with", "seconds", "ratio")

    def fastest(*words: object) -> float:
        return min(run_command(*words)[0] for _ in range(5))

    floor = fastest(sys.executable, "-c", "import numpy, click")
    for word in ("--help", "list"):
        row(word, seconds := fastest(*COMMAND, word), "import numpy, click", floor, seconds / floor)

    with tempfile.TemporaryDirectory() as folder:
        study = (
            *COMMAND,
            "run",
            "--datasets",
            "photos,ct",
            "--methods",
            "fsr",
            "--masks",
            "irregular,blocks,irregular[coverage=0.15]",
        )
        one, rerun = (run_command(*study, "-o", Path(folder, "one"))[0] for _ in range(2))
        two = run_command(*study, "-o", Path(folder, "two"), "--jobs", 2)[0]
        row("rerun", rerun, "first run", one, rerun / one)
        row("one job", one, "two jobs", two, one / two)

        # With `mean` on one stored patch, nearly all of the time is the runner's.
        patch = create("dataset", "cmb").sample(0, stream("benchmark"))
        holes = create("mask", "irregular").generate(patch, stream("benchmark"))
        each = min(timed(inpaint, patch, holes, "biharmonic")[1] for _ in range(20))
        for count in (1000, 10_000):
            code = f"from benchmarks.studies import many; many({count}, {folder!r})"
            seconds, megabytes = run_command(sys.executable, "-c", code)
            row(
                f"{count} samples of mean, {megabytes:.0f} MB",
                seconds,
                "as many biharmonic fills",
                count * each,
                seconds / count / each,
            )


def many(count: int, folder: str) -> None:
    from inpaint_core import Dataset, Field, MaskGenerator
    from inpaint_core.study import Experiment, Study, run_study

    patch = create("dataset", "cmb").sample(0, stream("benchmark"))
    holes = create("mask", "irregular").generate(patch, stream("benchmark"))

    class Patch(Dataset):
        self_contained = True

        def sample(self, index: int, rng: np.random.Generator) -> Field:
            return patch

    class Holes(MaskGenerator):
        def generate(self, field: Field, rng: np.random.Generator) -> np.ndarray:
            return holes

    run_study(
        Study([Experiment([Patch()], [Holes()], ["mean"], ["rmse"], count)]),
        Path(folder, str(count)),
    )

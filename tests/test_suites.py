"""The built-in suites."""

from pathlib import Path

import numpy as np
import pytest
from helpers import smooth
from PIL import Image

from inpaint_core.study import Study
from inpaint_core.study.plan import plan


def test_the_ica_paper_says_what_it_lacks_and_learns_from_the_first_slice(
    cli, rng, monkeypatch, tmp_path
):
    monkeypatch.setenv("INPAINT_BENCH_CACHE", str(tmp_path))
    Image.fromarray(smooth((40, 40, 3), high=255).astype(np.uint8)).save("photo.png")
    command = ("run", "--suite", "ica-paper", "--masks", "entries", "--data")
    assert "needs three-phase CT" in cli(*command, "photo.png", "--methods", "ica").succeeded().err
    assert Path("results/atoms.png").exists()
    for name in "ab":
        np.save(
            f"{name}.npy",
            smooth((40, 40, 3), low=-1000, high=1000) + rng.normal(0, 20, (40, 40, 3)),
        )
    assert (
        "b.npy | entries | n = 1"
        in cli(*command, "a.npy", "--data", "b.npy", "--methods", "ica[patch=4]").succeeded().out
    )
    assert len(list(tmp_path.glob("ica-*.npy"))) == 1


@pytest.mark.filterwarnings("ignore::inpaint_core.InpaintNotice")
@pytest.mark.parametrize("suite", ["default", "cmb-paper", "ica-paper", "sphere", "images"])
def test_suites_name_only_what_exists(suite):
    study = Study.load(suite)
    rows = plan(study)
    for figure in study.figures.values():
        assert set(figure.get("masks", [])) <= {row.cell.mask.label for row in rows}
        assert set(figure.get("metrics", [])) <= {m.label for row in rows for m in row.metrics}
    assert len(rows) > 5


def test_the_cmb_paper_draws_its_figures(cli):
    masks = "circle[radius=15],circle[radius=5]"
    run = cli(
        "run",
        "--suite",
        "cmb-paper",
        "--samples",
        2,
        "--masks",
        masks,
        "--datasets",
        "cmb[ns=0.96]",
        "--methods",
        "pcnn",
    )
    assert "8-bit viridis" in run.succeeded().out
    assert all(Path(f"results/fig{number}.png").exists() for number in (1, 2, 3))

"""What a study takes: objects, scripts, files and their changes."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import Constant, smooth, values

from inpaint_core import Inpainter, create
from inpaint_core.study import Experiment, Study, run_study
from inpaint_plugins.masks import RandomMask

SCRIPT = """
from inpaint_core import Inpainter
from inpaint_core.study import Experiment, Study, run_study

class Mine(Inpainter):
    def fill(self, field, missing, rng):
        import helper
        return field.data + helper.LEVEL

run_study(Study([Experiment(["cmb[size=8]"], ["random"], [Mine()], ["rmse"], 1)]), "out")
"""


def test_objects_that_were_never_registered(tmp_path):
    def run(*methods):
        experiment = Experiment(["ct"], [RandomMask(0.2)], methods, ["rmse"])
        return run_study(Study([experiment]), tmp_path)

    both = run(Constant(0), Constant(5000))
    assert both.value("rmse", method="Constant") < 1000 < both.value("rmse", method="Constant (2)")
    assert run(Constant(5000)).value("rmse") == both.value("rmse", method="Constant (2)")
    assert "random[coverage=0.2]" in str(both)


def test_timings_leave_out_warm_up():
    class SlowStart(Inpainter):
        calls = 0

        def fill(self, field, missing, rng):
            SlowStart.calls += 1
            return field.data

    results = run_study(
        Study([Experiment(["cmb"], ["circle"], [SlowStart()], ["rmse"], samples=3)])
    )
    assert (SlowStart.calls, results.rows[0].n) == (4, 3)


def test_a_method_that_only_the_real_samples_pick_is_warmed_up_too():
    shapes = []

    class Picked(Inpainter):
        def fill(self, field, missing, rng):
            shapes.append(field.pixel_shape)
            return field.data

    class Picker(Picked):
        def choose(self, field, missing):
            return Picked() if missing.mean() > 0.3 else create("method", "mean")

    run_study(Study([Experiment(["cmb"], ["random[coverage=0.5]"], [Picker()], ["rmse"], 2)]))
    assert shapes == [(48, 48), (128, 128), (128, 128)]


def test_users_files_and_their_changes(cli):
    Path("mine").mkdir()
    for seed in range(2):
        np.save(f"mine/{seed}.npy", smooth((40, 40), seed))
    command = ("run", "--data", "mine", "--methods", "mean", "--masks", "blocks")
    assert "0.npy and 1 more" in cli(*command).succeeded().out
    before = values("results")
    np.save("mine/1.npy", smooth((40, 40), 5))
    cli(*command).succeeded()
    assert values("results").keys() == before.keys() and values("results") != before


@pytest.mark.parametrize(
    "text, cause",
    [
        ('method = ["mean"]', "did you mean 'methods'"),
        ("samples = 0", "whole number from 1"),
        ("methods = [{patch = 3}]", "table with a name"),
        ("methods = [", "study.toml"),
        ('methods = ["mean"]', "names no datasets"),
    ],
)
def test_a_faulty_study_file_is_explained(cli, text, cause):
    Path("study.toml").write_text(text)
    cli("run", "study.toml").failed_with(cause)


def test_other_peoples_files_and_newer_formats_are_left_alone(cli):
    command = ("run", "--datasets", "ct", "--methods", "mean", "-o", ".")
    Path("summary.csv").write_text("mine")
    cli(*command).failed_with("not a study's")
    Path("study.json").write_text('{"format": 99}')
    cli(*command).failed_with("upgrade")
    assert Path("summary.csv").read_text() == "mine"


def test_a_scripts_method_resumes_until_its_helper_changes(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    for level, stored in ((1, 1), (1, 1), (500, 2)):
        (tmp_path / "helper.py").write_text(f"LEVEL = {level}")
        subprocess.run([sys.executable, "-B", "script.py"], cwd=tmp_path, check=True)
        assert len(list(tmp_path.glob("out/store/*"))) == stored

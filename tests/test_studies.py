"""Studies: seeds, resuming, spreading, failures and reports."""

import csv
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import smooth
from PIL import Image

from inpaint_core import Inpainter, InpaintError, create
from inpaint_core.report import write_report
from inpaint_core.study import Experiment, Results, Study, run_study
from inpaint_core.study.plan import plan
from inpaint_core.workers import Workers
from inpaint_plugins.masks import RandomMask

PLUGIN = """
import os, time
import numpy as np
from inpaint_core import Dataset, Entry, Field, Inpainter, hookimpl

@hookimpl
def inpainters():
    names = "Slow Raises Hangs Dies Absent".split()
    return [Entry(name.lower(), "trials:" + name) for name in names]

@hookimpl
def datasets():
    return [Entry("noise", "trials:Noise")]

class Noise(Dataset):
    def sample(self, index, rng):
        return Field.grid(rng.random((24, 24)))

class Slow(Inpainter):
    is_draw = True
    def fill(self, field, missing, rng):
        time.sleep(0.01)
        return rng.random(missing.shape) + 0.0

class Raises(Inpainter):
    def fill(self, field, missing, rng):
        raise RuntimeError("out of ideas")

class Hangs(Inpainter):
    warm_up_seconds = 0
    def fill(self, field, missing, rng):
        return 9 ** 9 ** 9  # holds the GIL

class Dies(Inpainter):
    def fill(self, field, missing, rng):
        os.kill(os.getpid(), 9)
"""
SCRIPT = """
from inpaint_core import Inpainter
from inpaint_core.study import Experiment, Study, run_study

class Mine(Inpainter):
    def fill(self, field, missing, rng):
        import helper
        return field.data + helper.LEVEL

run_study(Study([Experiment(["cmb[size=8]"], ["random"], [Mine()], ["rmse"], 1)]), "out")
"""
STUDY = (
    "run",
    "--datasets",
    "noise",
    "--masks",
    "random",
    "--methods",
    "slow,mean",
    "--samples",
    "200",
)


def values(folder):
    with (Path(folder) / "summary.csv").open() as file:
        keys = ("dataset", "mask", "method", "metric")
        return {
            tuple(r[k] for k in keys): (r["value"], r["stderr"], r["n"])
            for r in csv.DictReader(file)
        }


def records(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("store/*/0*.json")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def trials(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site.install("trials", PLUGIN)
    return site


def start(site, stack, *command):
    """A process that ends, with its children, when ``stack`` does."""
    process = psutil.Popen(
        command, env=site.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )

    def stop():
        if process.poll() is None:
            for victim in [process, *process.children(recursive=True)]:
                victim.kill()
        process.wait()

    stack.callback(stop)
    return process


def test_every_way_to_run_gives_the_same_values(trials):
    trials(*STUDY, "-o", "one").succeeded()
    trials(*STUDY, "-o", "jobs", "--jobs", 2).succeeded()
    for shard in (0, 1):
        assert (
            "have not run"
            in trials(*STUDY, "-o", f"shard{shard}", "--shard", f"{shard}/2").succeeded().out
        )
    trials("report", "shard0", "shard1", "-o", "merged").succeeded()

    with ExitStack() as stack:
        run = start(trials, stack, *trials.command, *STUDY, "-o", "resumed")
        wait_for(lambda: len(records("resumed")) >= 3)
        workers = run.children()
        run.kill()
        wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    early = records("resumed")
    trials(*STUDY, "-o", "resumed").succeeded()
    assert early.items() < records("resumed").items()

    with ExitStack() as stack:
        dask = (sys.executable, "-m", "dask")
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        start(
            trials, stack, *dask, "scheduler", *local, "--port", "0", "--scheduler-file", "s.json"
        )
        wait_for(lambda: Path("s.json").exists() and Path("s.json").read_text().endswith("}"))
        address = json.loads(Path("s.json").read_text())["address"]
        workers = [
            start(trials, stack, *dask, "worker", address, *local, "--nthreads", "1") for _ in "ab"
        ]
        run = start(trials, stack, *trials.command, *STUDY, "-o", "dask", "--scheduler", address)
        wait_for(lambda: len(records("dask")) >= 3)
        for victim in [*workers[0].children(recursive=True), workers[0]]:
            victim.kill()
        assert len(records("dask")) < len(records("one")) and run.wait(120) == 0

    assert len(values("one")) == 6
    for folder in ("jobs", "merged", "resumed", "dask"):
        assert values(folder) == values("one"), folder


def test_a_bad_method_costs_only_its_own_rows(trials):
    methods = "raises,hangs,mean,dies,absent,wiener,diffusion"
    run = trials(*STUDY[:5], "--methods", methods, "--samples", 20, "--timeout", 1)
    assert run.status == 1 and "failed, for absent, dies, hangs, raises" in run.err
    for reason in (
        "out of ideas",
        "past the timeout",
        "killed its process",
        "cannot be loaded",
        "needs a sky map",
    ):
        assert reason in run.out and reason in Path("results/unfinished.csv").read_text()
    assert {key[2]: value[2] for key, value in values("results").items()} == {
        "mean": "20",
        "diffusion": "20",
    }
    assert Image.open("results/gallery.png").width > 500


def test_a_rerun_does_only_what_is_missing_or_edited(trials):
    command = ("run", "--datasets", "ct", "--masks", "circle", "--methods")
    trials(*command, "slow").succeeded()
    alone, first = values("results"), records("results")
    trials(*command, "mean,slow").succeeded()
    both = records("results")
    assert (
        alone.items() < values("results").items()
        and first.items() < both.items()
        and len(both) == 4
    )
    trials.install("trials", PLUGIN.replace("+ 0.0", "+ 99.0"))
    trials(*command, "mean,slow").succeeded()
    assert len(records("results")) == 6 and not alone.items() & values("results").items()


class Constant(Inpainter):
    def __init__(self, level):
        self.level = level

    def fill(self, field, missing, rng):
        return np.full(missing.shape, self.level)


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


def test_a_worker_that_holds_much_memory_is_not_replaced():
    def hoard():
        os.hoard = np.ones(50_000_000)
        time.sleep(1.1)  # loky looks once a second
        return os.getpid()

    assert len({pid for _, pid in Workers(isolate=True).run([os.getpid, hoard, os.getpid])}) == 1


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


def test_a_store_of_format_1_opens():
    results = Results.open(Path(__file__).parent / "format-1")
    assert results.value("rmse", method="mean") == pytest.approx(77.982496)
    assert results.preview(results.rows[0]).unit == "uK"


def test_names_stay_text_in_every_format(tmp_path):
    nasty = "=<script>x</script> & 50% $a_b^{$ \\input{x} | é"
    method = Constant(0)
    method.label = nasty
    experiment = Experiment(
        ["cmb[size=32]"],
        ["random", "circle[radius=5]"],
        [method, "mean"],
        ["rmse", "ks", "spectrum"],
        2,
    )
    page = write_report(run_study(Study([experiment], title=nasty)), tmp_path)

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        (lambda tag, attributes: tags.append((tag, dict(attributes)))),
        texts.append,
    )
    parser.feed(page.read_text(encoding="utf-8"))
    assert [tag for tag, _ in tags].count("script") == 1 and texts.count(nasty) >= 4
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert len(sources) == 4 and all(source.startswith("data:") for source in sources)
    assert len(list(tmp_path.glob("figures/*.pdf"))) == 4
    latex = (tmp_path / "tables.tex").read_text(encoding="utf-8")
    assert r"\& 50\% \$a\_b\textasciicircum{}\{\$ \textbackslash{}input\{x\}" in latex
    assert "<script>" not in (tmp_path / "tables.md").read_text(encoding="utf-8")
    assert {key[2] for key in values(tmp_path)} == {f"'{nasty}", "mean"}


def test_shards_of_different_studies_are_not_merged(tmp_path):
    for seed in (0, 1):
        run_study(
            Study([Experiment(["ct"], ["circle"], ["mean"], ["rmse"])], seed=seed),
            tmp_path / str(seed),
        )
    with pytest.raises(InpaintError, match="not shards of one study"):
        Results.open(tmp_path / "0", tmp_path / "1")


def test_a_scripts_method_resumes_until_its_helper_changes(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    for level, stored in ((1, 1), (1, 1), (500, 2)):
        (tmp_path / "helper.py").write_text(f"LEVEL = {level}")
        subprocess.run([sys.executable, "-B", "script.py"], cwd=tmp_path, check=True)
        assert len(list(tmp_path.glob("out/store/*"))) == stored

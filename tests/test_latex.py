"""A report's LaTeX tables."""

import shutil
import subprocess

import pytest

from inpaint_core import Dataset, Field, Inpainter
from inpaint_core.report.latex import as_latex
from inpaint_core.study import Experiment, Study, run_study

NAMES = [
    '[a]* & 50% $b_c^{$ \\input{d} --e "f" `g ~#<|>',
    "ξ=2 µK ≥ Łódź e\u0301 ß",
    "方法 Ж 😀 ą «þ»",
]
DOCUMENT = (
    r"\documentclass{article}\usepackage{graphicx}\begin{document}\input{tables}\end{document}"
)


class Noise(Dataset):
    def sample(self, index, rng):
        return Field.grid(rng.random((8, 8)))


class Named(Inpainter):
    def __init__(self, label):
        self.label = label

    def fill(self, field, missing, rng):
        if self.label == "wordy":
            raise RuntimeError("word " * 2000)
        return field.data


@pytest.fixture(scope="module")
def latex():
    methods = [Named(name) for name in [*NAMES, "wordy", *map(str, range(60))]]
    masks = [f"random[coverage=0.{percent}]" for percent in range(20, 80)]
    tall = Experiment([Noise()], ["random"], methods, ["rmse"], 1)
    many = Experiment([Noise()], masks, methods[:1], ["rmse"], 1)
    return as_latex(run_study(Study([tall, many])))


def test_names_are_typeset_and_long_reports_divided(latex):
    assert r"$\xi$=2 µK $\geq$ Ł\'{o}d\'{z} \'{e} ß" in latex and "-{}-e" in latex
    assert r"\ifdefined\Uchar 方\else{[U+65B9]}\fi" in latex
    assert latex.count("(continued)") == 1 and latex.count(r"\clearpage") == 3


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_it_compiles_and_fits_the_page(latex, tmp_path):
    (tmp_path / "tables.tex").write_text(latex, encoding="utf-8")
    (tmp_path / "paper.tex").write_text(DOCUMENT)
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"],
        cwd=tmp_path, capture_output=True, text=True, errors="replace",
    )  # fmt: skip
    assert done.returncode == 0, done.stdout[-1000:]
    assert "too large" not in done.stdout and "Overfull" not in done.stdout

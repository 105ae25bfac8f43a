"""Reports, and the stores that they are made from."""

from html.parser import HTMLParser
from pathlib import Path

import pytest
from helpers import Constant, values

from inpaint_core import InpaintError
from inpaint_core.report import write_report
from inpaint_core.study import Experiment, Results, Study, run_study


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

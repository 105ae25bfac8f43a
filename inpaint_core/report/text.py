"""Tables for the terminal, Markdown and CSV. Names stay text in each."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from tabulate import tabulate

from inpaint_core.report.tables import Table, tables
from inpaint_core.study.results import Results

SUMMARY_COLUMNS = "dataset mask method metric value stderr n bin kind seconds sky_model status"


def printable(text: str) -> str:
    """Without the control characters that would steer a terminal or break a row."""
    return "".join(c if c.isprintable() else "?" for c in text)


def grid(table: Table, style: str, escape: Callable[[str], str] = printable) -> str:
    cells = [[escape(entry.text) for entry in row] for row in table.rows]
    headers = [escape(header) for header in table.headers]
    return tabulate(cells, headers, style, disable_numparse=True)


def as_text(results: Results) -> str:
    return "\n\n".join(
        "\n".join([printable(t.title), grid(t, "simple"), *(f"  {printable(n)}" for n in t.notes)])
        for t in tables(results)
    )


def as_markdown(results: Results) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|#&~$!])", r"\\\1", printable(text))

    parts = [f"# {escape(results.title)}"]
    for table in tables(results, paired=True):
        parts += [f"## {escape(table.title)}", grid(table, "github", escape)]
        parts += ["\n".join(f"- {escape(note)}" for note in table.notes)] * bool(table.notes)
    return "\n\n".join(parts) + "\n"


def _csv(rows: Iterable[Iterable[object]]) -> str:
    def defused(cell: object) -> object:
        """Spreadsheets run a cell that starts like a formula."""
        if not isinstance(cell, str):
            return cell
        return "'" * cell.lstrip().startswith(("=", "+", "-", "@")) + printable(cell)

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([defused(cell) for cell in row] for row in rows)
    return text.getvalue()


def summary_csv(results: Results) -> str:
    """One line for each value; a curve has one for each of its bins."""

    def lines() -> Iterator[list[object]]:
        for row in results.rows:
            for spec, summary in row.summaries.items():
                values, errors = map(np.ravel, np.broadcast_arrays(summary.value, summary.stderr))
                bins = summary.bins if summary.bins is not None else range(len(values))
                for value, error, centre in zip(values, errors, bins, strict=True):
                    yield [
                        row.dataset, row.mask, row.method, spec, float(value), float(error),
                        row.counts[spec], float(centre) if np.ndim(summary.value) else "",
                        row.kind, row.seconds, row.sky_model, row.status,
                    ]  # fmt: skip

    return _csv([SUMMARY_COLUMNS.split(), *lines()])


def unfinished_csv(results: Results) -> str:
    """The rows that were skipped, failed or ran in part, with the reasons."""
    rows = [row for row in results.rows if row.status != "done" or row.has_failed]
    lines = [[r.dataset, r.mask, r.method, r.status, "; ".join(r.notes)] for r in rows]
    return _csv([["dataset", "mask", "method", "status", "reason"], *lines])

"""Options that several commands have."""

from collections.abc import Callable
from typing import Any

import click


def _shard(_context: click.Context, _parameter: click.Parameter, text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 0 < int(count) >= int(index)):
        raise click.BadParameter(f"write i/N with i from 0 to N-1 (or 1 to N), not {text!r}")
    return int(index) % int(count), int(count)


def spread_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Where the work runs."""
    for option in (
        click.option(
            "--shard", default="0/1", callback=_shard, metavar="i/N",
            help="Do only share i of N, counted from 0 or from 1, as in a SLURM array.",
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler."),
        click.option("--jobs", "-j", type=click.IntRange(1), default=1, help="Worker processes."),
    ):  # fmt: skip
        command = option(command)
    return command


channels_option = click.option(
    "--channels", type=click.IntRange(1), default=1, metavar="N",
    help="Take each N files in a row as the channels of one image, such as CT phases.",
)  # fmt: skip

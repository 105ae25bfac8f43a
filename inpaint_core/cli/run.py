"""``run``."""

import click


@click.command()
def run() -> None:
    """Compare methods."""

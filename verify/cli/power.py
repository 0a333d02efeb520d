"""`verify power`."""

from pathlib import Path
from typing import Any

import click

from verify.cli import options
from verify.errors import InputError, nearest


@click.command()
@click.option(
    "--family", multiple=True, metavar="NAME", help="Only the bugs of this algorithm.  [default: all]"
)
@click.option(
    "--profile",
    type=click.Choice(["quick", "standard", "deep"]),
    default="quick",
    show_default=True,
    help="How much to run for each bug.",
)
@options.seed
@options.jobs
@options.scheduler
@options.out
def command(
    family: tuple[str, ...], out: Path, jobs: int | None, scheduler: str | None, **settings: Any
) -> None:
    """Plant bugs, and show which lemma catches which, and how soon.

    It ends with status 1 if a bug that exposes its whole plan is caught by none.
    """
    from verify import power, terminal
    from verify.mutants import PLANTED
    from verify.results import Settings

    for name in set(family) - set(PLANTED):
        raise InputError(
            f"no bugs are planted in '{name}'.{nearest(name, PLANTED)} Use {', '.join(PLANTED)}."
        )
    chosen = [name for name in PLANTED if name in family or not family]
    with options.working(out, jobs, scheduler) as workers:
        results = power.measure(chosen, Settings(**options.given(settings)), workers)
    assert results.power is not None
    options.finish(results, out, terminal.power(results.power))

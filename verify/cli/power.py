"""`verify power`."""

from pathlib import Path
from typing import Any

import click

from verify.base.errors import InputError, nearest
from verify.cli import options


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
    from verify.commands import power
    from verify.loading.families import BUILT_INS
    from verify.report import terminal
    from verify.results.records import Settings

    for name in set(family) - set(BUILT_INS):
        raise InputError(
            f"no bugs are planted in '{name}'.{nearest(name, BUILT_INS)} Use {', '.join(BUILT_INS)}."
        )
    chosen = [name for name in BUILT_INS if name in family or not family]
    with options.working(out, jobs, scheduler) as workers:
        results = power.measure(chosen, Settings(**options.given(settings)), workers)
    assert results.power is not None
    options.finish(results, out, terminal.power(results.power))

"""`verify run`."""

from pathlib import Path
from typing import Any

import click

from verify.cli import options


@click.command()
@options.of_run
@click.option(
    "--sweep", metavar="NAME=V1,V2,...", help="Vary delta, ridge, beta, bonus_scale, a size or an input."
)
def command(out: Path, jobs: int | None, scheduler: str | None, sweep: str | None, **settings: Any) -> None:
    """Check lemmas, and write results.json and the report.

    With no lemma named, it checks all that fit the algorithm and the MDP.
    """
    from verify.commands.run import run
    from verify.report import terminal
    from verify.results.records import Settings

    if sweep is not None:
        from verify.commands.sweep import sweep as repeated
        from verify.report.search_text import sweep_tables

        with options.working(out, jobs, scheduler) as workers:
            results = repeated(sweep, Settings(**options.given(settings)), workers)
        options.finish(results, out, sweep_tables(results))
    with options.working(out, jobs, scheduler) as workers:
        results = run(Settings(**options.given(settings)), workers=workers, out=out)
    options.finish(results, out, terminal.summary(results))

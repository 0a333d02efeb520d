"""`verify run`."""

from pathlib import Path
from typing import Any

import click

from verify.cli import options


@click.command()
@options.of_run
@click.option("--sweep", metavar="NAME=V1,V2,...", help="Vary delta, ridge, beta, bonus_scale or a size.")
def command(out: Path, jobs: int | None, scheduler: str | None, sweep: str | None, **settings: Any) -> None:
    """Check lemmas, and write results.json and the report.

    With no lemma named, it checks all that fit the algorithm and the MDP.
    """
    from verify import terminal
    from verify.campaign import engine
    from verify.results import Settings

    with options.working(out, jobs, scheduler) as workers:
        results = engine.run(Settings(**options.given(settings)), workers=workers, out=out)
    options.finish(results, out, terminal.summary(results))

"""`verify run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from verify.cli import options

if TYPE_CHECKING:
    from verify.campaign.workers import Workers
    from verify.results.records import Results


@click.command()
@options.of_run
@click.option(
    "--sweep", metavar="NAME=V1,V2,...", help="Vary delta, ridge, beta, bonus_scale, a size or an input."
)
def command(out: Path, jobs: int | None, scheduler: str | None, sweep: str | None, **settings: Any) -> None:
    """Check lemmas, and write results.json and the report.

    With no lemma named, it checks all that fit the algorithm and the MDP.
    """
    from verify.report import search_text, terminal

    def work(workers: "Workers") -> "Results":
        from verify.commands.run import run
        from verify.results.records import Settings

        asked = Settings(**options.given(settings))
        if sweep is None:
            return run(asked, workers=workers, out=out)
        from verify.commands.sweep import sweep as repeated

        return repeated(sweep, asked, workers)

    text = terminal.summary if sweep is None else search_text.sweep_tables
    options.conduct(work, text, out, jobs, scheduler)

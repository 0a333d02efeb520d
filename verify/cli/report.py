"""`verify report`."""

import sys
from pathlib import Path

import click

from verify.base.ending import tell


@click.command()
@click.argument("results", type=click.Path(path_type=Path), metavar="RESULTS")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder for the report.  [default: that of RESULTS]",
)
def command(results: Path, out: Path | None) -> None:
    """Build the report from a results.json, without running anything."""
    from verify.report import write_report
    from verify.results.records import Results

    file = results / "results.json" if results.is_dir() else results
    report = write_report(Results.load(file), out or file.parent)
    tell(f"Report: {report}", sys.stdout)

"""`verify report`."""

from pathlib import Path

import click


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
    from filelock import FileLock

    from verify.base.storage import ensure_writable
    from verify.report import write_report
    from verify.results.records import Results

    file = results / "results.json" if results.is_dir() else results
    found, folder = Results.load(file), out or file.parent
    ensure_writable(folder)
    with FileLock(folder / ".lock"):
        click.echo(f"Report: {write_report(found, folder)}")

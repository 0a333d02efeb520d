"""`verify replay`."""

import sys
from pathlib import Path

import click


@click.command()
@click.argument("witness", type=click.Path(path_type=Path))
@click.option("--lemma", "file", metavar="FILE.py", help="The file that states the lemma, if it has moved.")
def command(witness: Path, file: str | None) -> None:
    """Check a stored counterexample again.

    It runs the lemma's file that the witness names. The status is 1 if the lemma still fails there, else 0.
    """
    from verify.commands.replay import replay
    from verify.report import terminal

    result, changed = replay(witness, file)
    if changed:
        click.echo("The lemma has changed since the witness was stored. It is checked as it stands now.")
    if result.verdict == "violated":
        click.echo(terminal.explain(result))
        sys.exit(1)
    seen = result.tightest
    sides = f"left side {seen.lhs:.10g}, right side {seen.rhs:.10g}" if seen else ""
    why = result.reason or sides
    click.echo(f"{result.id} is not violated by this witness{': ' * bool(why)}{why}.")

"""`verify new`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(path_type=Path), metavar="DIR")
def command(folder: Path) -> None:
    """Write a small working paper to edit: an agent, three lemmas and a planted bug."""
    from verify.base.shell import command_line
    from verify.commands.new import new

    name, written = new(folder.expanduser())
    click.echo(f"Wrote the family {name}:")
    for file in written:
        click.echo(f"  {file}")
    click.echo(f"Check it with: {command_line(['verify', 'run', str(folder)])}")

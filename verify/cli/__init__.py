"""The `verify` command. A module here with a `command` is a subcommand. It imports the engine when run."""

import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from verify.base.collector import collect_rarely
from verify.base.errors import InputError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        collect_rarely()
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2)
        except MemoryError:
            click.echo("Error: out of memory. Choose a smaller MDP, or fewer --jobs.", err=True)
            sys.exit(2)
        except KeyboardInterrupt:
            click.echo("Interrupted. Nothing was written.", err=True)
            sys.exit(3)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="lemmacheck")
def main() -> None:
    """Check the lemmas of regret proofs along every trajectory.

    \b
    Exit status:
      0  all is as expected
      1  a violation or a regression
      2  bad input, or an agent that crashed
      3  a lemma that had to be tested is vacuous or inconclusive, or the run was cut short
    """


for _found in pkgutil.iter_modules(__path__):
    if _command := getattr(import_module(f"{__name__}.{_found.name}"), "command", None):
        main.add_command(_command, _found.name)

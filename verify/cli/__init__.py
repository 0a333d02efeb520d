"""The `verify` command. A module here with a `command` is a subcommand. It imports the engine when run."""

import pkgutil
import sys
import traceback
from importlib import import_module
from typing import Any

import click

from verify.base.collector import collect_rarely
from verify.base.ending import guarded, tell


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        collect_rarely()
        try:
            with guarded():
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, SystemExit):
            raise
        except BaseException as error:  # Python's own status for a crash is 1, which means a violation
            from verify.commands.failure import failure

            message, status = failure(error)
            if ctx.params["show_traceback"]:
                traceback.print_exc()
            tell(message, sys.stderr)
            sys.exit(status)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="lemmacheck")
@click.option("--traceback", "show_traceback", is_flag=True, help="Show the traceback of an error.")
def main(show_traceback: bool) -> None:
    """Check the lemmas of regret proofs along every trajectory.

    \b
    Exit status:
      0  all that was asked for was checked, and is as expected
      1  a violation or a regression
      2  bad input, or a crash
      3  something went untested, or the run was cut short
    """


for _found in pkgutil.iter_modules(__path__):
    if _command := getattr(import_module(f"{__name__}.{_found.name}"), "command", None):
        main.add_command(_command, _found.name)

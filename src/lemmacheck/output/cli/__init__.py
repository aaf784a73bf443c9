"""The command line. Each command is a module, and imports the engine only when it runs."""

import io
import sys
import traceback
from importlib import import_module
from pkgutil import iter_modules

import click

from lemmacheck.output.cli.common import BAD_USAGE, INTERRUPTED


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # its encoding may lack a letter of a claim, as cp1252 does
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            raise SystemExit(INTERRUPTED) from None
        except Exception:  # Python would exit with 1, which means that a claim is false
            traceback.print_exc()
            click.echo("This is an error of lemmacheck, and no verdict. Please report it.", err=True)
            raise SystemExit(BAD_USAGE) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lemmacheck")
def main() -> None:
    """Attack lemmas written in NumPy: get a certified counterexample, or the evidence that they held."""


for _module in iter_modules(__path__):
    if _command := getattr(import_module(f"{__name__}.{_module.name}"), "command", None):
        main.add_command(_command)

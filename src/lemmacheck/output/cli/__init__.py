"""The command line. A command imports the engine only when it runs."""

import io
import sys
import traceback

import click

from lemmacheck.output.cli import check, hunt, init, record, repair, report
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


for _command in (check.check, hunt.hunt, init.init, record.record, repair.audit, repair.sharpen, report.report):
    main.add_command(_command)

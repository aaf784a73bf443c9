"""The command line. Each command is a module, and imports the engine only when it runs."""

from importlib import import_module
from pkgutil import iter_modules

import click


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lemmacheck")
def main() -> None:
    """Attack lemmas written in NumPy: get a certified counterexample, or the evidence that they held."""


for _module in iter_modules(__path__):
    if _command := getattr(import_module(f"{__name__}.{_module.name}"), "command", None):
        main.add_command(_command)

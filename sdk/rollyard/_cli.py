"""The `rollyard` command. Where the hub is installed, it adds its own through an entry point."""

import importlib
import json
import pkgutil
import sys
from importlib.metadata import entry_points
from typing import Any

import click

from rollyard import __version__, _commands, _terminal
from rollyard._credentials import NoCredentials
from rollyard.errors import HubError


class Commands(click.Group):
    """A refusal or a file's error ends any command with its cause and the status 1."""

    def invoke(self, context: click.Context) -> Any:
        as_json = "--json" in context.args
        try:
            return super().invoke(context)
        except BrokenPipeError:  # click ends quietly, as a reader like `head` expects.
            raise
        except (HubError, NoCredentials, OSError) as error:
            if not as_json:
                raise click.ClickException(_terminal.printable(str(error))) from None
            click.echo(json.dumps({"status": "failed", "error": str(error)}))
            sys.exit(1)


@click.group(cls=Commands)
@click.version_option(__version__, prog_name="rollyard")
def cli() -> None:
    """Publish and host RL environments for LLM agents."""


def main() -> None:
    for module in pkgutil.iter_modules(_commands.__path__):
        found = importlib.import_module(f"{_commands.__name__}.{module.name}")
        cli.add_command(getattr(found, module.name))
    for entry_point in entry_points(group="rollyard.commands"):
        cli.add_command(entry_point.load(), entry_point.name)
    cli()

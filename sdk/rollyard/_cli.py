"""The `rollyard` command. Where the hub is installed, it adds its own through an entry point."""

from importlib.metadata import entry_points

import click

from rollyard import __version__
from rollyard._publish import publish


@click.group(commands=[publish])
@click.version_option(__version__, prog_name="rollyard")
def cli() -> None:
    """Publish and host RL environments for LLM agents."""


def main() -> None:
    for entry_point in entry_points(group="rollyard.commands"):
        cli.add_command(entry_point.load(), entry_point.name)
    cli()

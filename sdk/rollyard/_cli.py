"""The `rollyard` command. Where the hub is installed, it adds its own through an entry point."""

import json
import sys
from importlib.metadata import entry_points
from typing import Any

import click

from rollyard import __version__, _terminal
from rollyard._commands.audit import audit
from rollyard._commands.curriculum import curriculum
from rollyard._commands.diff import diff
from rollyard._commands.draft import draft
from rollyard._commands.eval import evaluate
from rollyard._commands.export import export
from rollyard._commands.importing import import_environments
from rollyard._commands.init import init
from rollyard._commands.login import login
from rollyard._commands.logout import logout
from rollyard._commands.model import model
from rollyard._commands.play import play
from rollyard._commands.publish import publish
from rollyard._commands.pull import pull
from rollyard._commands.record import record
from rollyard._commands.rescore import rescore
from rollyard._commands.secret import secret
from rollyard._commands.sequences import sequences
from rollyard._commands.shape import shape
from rollyard._commands.train import train
from rollyard._commands.training import training
from rollyard._commands.yank import yank
from rollyard.errors import HubError, NoCredentials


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


FOR_AUTHORS = audit, diff, draft, import_environments, init, publish, pull, secret, yank
FOR_TRAINERS = curriculum, record, sequences, shape, train, training
FOR_PLAYERS = evaluate, export, login, logout, model, play, rescore


@click.group(cls=Commands, commands=[*FOR_AUTHORS, *FOR_TRAINERS, *FOR_PLAYERS])
@click.version_option(__version__, prog_name="rollyard")
def cli() -> None:
    """Publish and host RL environments for LLM agents."""


def main() -> None:
    for entry_point in entry_points(group="rollyard.commands"):
        parent, _, name = entry_point.name.rpartition(" ")
        {"": cli, "model": model}[parent].add_command(entry_point.load(), name)
    cli()

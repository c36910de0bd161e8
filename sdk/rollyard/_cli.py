"""The `rollyard` command. Where the hub is installed, it adds its own through an entry point."""

import itertools
import json
import sys
from importlib.metadata import entry_points
from typing import Any, NoReturn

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

# In the order of `--help`. Those that the hub adds come last.
SECTIONS: dict[str, list[click.Command]] = {
    "Connect to a hub": [login, logout],
    "Make an environment": [init, publish, play, audit, draft, shape, import_environments],
    "Look after its releases": [pull, diff, secret, yank],
    "Evaluate models": [model, evaluate, export, rescore],
    "Train models": [train, training, curriculum, record, sequences],
}
EPILOG = """\
ENV is owner/name, for its newest ready release, or owner/name@version. ROLLYARD_URL and
ROLLYARD_TOKEN win over the saved login. The exit status is 0 for success, 1 for a failure or a
blocking finding, and 2 for a wrong call."""


class Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        """A refusal or a file's error ends any command with its cause and the status 1."""
        as_json = "--json" in itertools.takewhile("--".__ne__, context.args)
        try:
            return super().invoke(context)
        except BrokenPipeError:  # click ends quietly, as a reader like `head` expects.
            raise
        except (HubError, NoCredentials, OSError) as error:
            _fail(click.ClickException(_terminal.printable(str(error))), as_json)
        except click.ClickException as error:
            _fail(error, as_json)

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        own = list(itertools.chain(*SECTIONS.values()))
        added = [command for command in self.commands.values() if command not in own]
        added.sort(key=lambda command: (command.name != "up", command.name))
        width = max(map(len, self.commands))
        for heading, commands in (SECTIONS | {"Run a hub": added}).items():
            if commands:
                with formatter.section(heading):
                    formatter.write_dl(
                        [(f"{each.name:{width}}", each.get_short_help_str(80)) for each in commands]
                    )


def _fail(error: click.ClickException, as_json: bool) -> NoReturn:
    if as_json:
        click.echo(json.dumps({"status": "failed", "error": error.format_message()}))
        if not isinstance(error, click.UsageError):
            sys.exit(error.exit_code)
    raise error from None


@click.group(
    cls=Commands,
    commands=list(itertools.chain(*SECTIONS.values())),
    epilog=EPILOG,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="rollyard")
def cli() -> None:
    """Publish RL environments for LLM agents, and evaluate and train models on them."""


def main() -> None:
    for entry_point in entry_points(group="rollyard.commands"):
        parent, _, name = entry_point.name.rpartition(" ")
        {"": cli, "model": model}[parent].add_command(entry_point.load(), name)
    cli()

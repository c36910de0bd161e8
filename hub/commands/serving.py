"""`rollyard up`, and `rollyard node` with what is done to nodes."""

import json
import time
from typing import TYPE_CHECKING, Any

import click

from hub.commands.base import data_option, load_django, on_a_hub
from rollyard import _terminal
from rollyard._commands.options import together

if TYPE_CHECKING:
    from hub.fleet import Standing

node_options = together(
    data_option,
    click.option("--host", help="The address to listen on.  [default: 127.0.0.1]"),
    click.option(
        "--port", type=click.IntRange(1, 65535), help="The port to listen on.  [default: 8000]"
    ),
    click.option(
        "--gateways", type=click.IntRange(1, 256), help="Gateway processes.  [default: 1]"
    ),
    click.option(
        "--role",
        "roles",
        type=click.Choice(["web", "worker", "scheduler"]),
        multiple=True,
        callback=lambda context, option, roles: ",".join(roles),
        help="Run only this part. Repeat it for several.  [default: all]",
    ),
)


@click.command()
@node_options
@click.option("--no-examples", is_flag=True, help="Do not publish the example environments.")
def up(no_examples: bool, **options: Any) -> None:
    """Start the hub.

    It migrates the data, and runs every process until SIGINT or SIGTERM.
    """
    load_django(**options)
    from hub.running import run_hub

    run_hub(examples=not no_examples)


@click.group(invoke_without_command=True)
@node_options
@click.pass_context
def node(context: click.Context, /, **options: Any) -> None:
    """Add this machine to a hub, or list and drain its nodes.

    With no command it joins the hub that DATABASE_URL names, until SIGINT or SIGTERM.
    """
    if context.invoked_subcommand:
        if any(options.values()):
            raise click.UsageError(f"Give options after `{context.invoked_subcommand}`.")
        return
    load_django(**options)
    from hub.running import run_node

    run_node()


@node.command("list")
@on_a_hub
def list_nodes(as_json: bool) -> None:
    """Show the hub's nodes, and how full each is."""
    from hub import fleet

    rows = [standing._asdict() for standing in fleet.standings()]
    if as_json:
        click.echo(json.dumps({"nodes": rows}))
        return
    columns = "name", "state", "gateways", "episodes", "capacity", "jobs"
    cells = ([*(row[column] for column in columns), ", ".join(row["roles"])] for row in rows)
    _terminal.print_table((*columns, "roles"), cells)


@node.command()
@click.argument("name")
@click.option("--wait", is_flag=True, help="Return once it has no work, or has gone.")
@on_a_hub
def drain(name: str, wait: bool, as_json: bool) -> None:
    """Give a node no new episodes or jobs. Those that it has go on."""
    from hub import fleet
    from nodes import presence

    presence.set_draining(name, True)
    if not any(each.state == "serving" and "web" in each.roles for each in fleet.standings()):
        click.echo("No node serves episodes now, so none can start.", err=True)
    last = None
    while (standing := fleet.standing(name)).state == "draining" and wait:
        if last != (last := _in_words(standing)):
            click.echo(last, err=True)
        time.sleep(presence.BEAT_SECONDS)
    click.echo(json.dumps(standing._asdict()) if as_json else _in_words(standing))


@node.command()
@click.argument("name")
@on_a_hub
def resume(name: str, as_json: bool) -> None:
    """Give a drained node work again."""
    from hub import fleet
    from nodes import presence

    presence.set_draining(name, False)
    standing = fleet.standing(name)
    click.echo(json.dumps(standing._asdict()) if as_json else _in_words(standing))


def _in_words(node: "Standing") -> str:
    return f"{node.name} is {node.state}. Episodes: {node.episodes:,}. Jobs: {node.jobs:,}."

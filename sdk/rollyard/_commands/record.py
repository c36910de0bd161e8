"""`rollyard record`."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from typing import Any
from uuid import UUID

import click

from rollyard import _terminal
from rollyard._commands.options import Number, count_option, given
from rollyard._http import Api
from rollyard.errors import HubError

Json = dict[str, Any]

# Every name that clients read, so that one which was set before cannot win.
VARIABLES = {
    "base_url": ("OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL"),
    "api_key": ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "id": ("ROLLYARD_RECORDING",),
}


@click.command()
@click.argument("model")
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--episode", type=click.UUID, metavar="ID", help="A running one, for its reward.")
@click.option(
    "--history",
    type=click.Choice(["sampled", "template"]),
    default="sampled",
    help="Whether earlier turns are the sampled ids, or what the chat template renders.",
)
@click.option("--temperature", type=Number(0), help="Overrides the agent's.")
@click.option("--top-p", type=Number(0, 1), help="Overrides the agent's.")
@count_option("--top-k", "Overrides the agent's.", least=0)
@count_option("--max-tokens", "The most that the model may write in a turn.")
@_terminal.json_option
def record(
    model: str,
    command: tuple[str, ...],
    episode: UUID | None,
    history: str,
    as_json: bool,
    **sampling: float | None,
) -> None:
    """Record the exact tokens of an agent that calls MODEL.

    COMMAND runs with OpenAI's and Anthropic's variables pointing at a new recording, which is
    closed when it ends. Without one, those variables are printed for a shell.
    """
    if command and as_json:
        raise click.UsageError("Standard output is the command's, so leave --json out.")
    if command and not shutil.which(command[0]):
        raise click.UsageError(f"There is no program {command[0]!r}.")
    wanted = {"model": model, "history": history, "sampling": given(sampling)}
    api = Api()
    opened = api.request("POST", "recordings", json=wanted | {"episode": episode and str(episode)})
    click.echo(f"Recording at {api.url}/recordings/{opened['id']}/", err=True)
    if command:
        try:
            sys.exit(_run(command, _variables(opened)))
        finally:
            _close(api, opened["id"])
    lines = (f"export {name}={shlex.quote(value)}" for name, value in _variables(opened).items())
    click.echo(json.dumps(opened) if as_json else "\n".join(lines))


def _variables(opened: Json) -> dict[str, str]:
    return {name: opened[field] for field, names in VARIABLES.items() for name in names}


def _run(command: tuple[str, ...], variables: dict[str, str]) -> int:
    """Its status, as a shell gives it. Ctrl-C reaches it by itself, and it may choose to go on."""
    with subprocess.Popen(command, env=os.environ | variables) as agent:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: agent.terminate())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return agent.returncode if agent.returncode >= 0 else 128 - agent.returncode


def _close(api: Api, id: str) -> None:
    """A failure here must not hide the command's status."""
    try:
        closed = api.request("POST", f"recordings/{id}/close")
    except HubError as error:
        click.echo(_terminal.printable(f"The recording is still open. {error}"), err=True)
        return
    counts = (f"{closed[n + 's']:,} {n}{'s' * (closed[n + 's'] != 1)}" for n in ("call", "fork"))
    click.echo(f"Recorded {' and '.join(counts)}.", err=True)
    if closed["faults"]:
        fault = f"The model failed {closed['faults']:,} more. The last: {closed['last_fault']}"
        click.echo(_terminal.printable(fault), err=True)
    if closed["calls"]:
        click.echo(f"Export them with: rollyard sequences --recording {id} -o FILE", err=True)
    else:
        click.echo("The agent has to read OPENAI_BASE_URL or ANTHROPIC_BASE_URL.", err=True)
